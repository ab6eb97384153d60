"""Groups of flags, which a command receives as one dict of those that were given.

Rules, recipe keys and agents' names are read from the source that defines them: importing it would slow `--help`.
"""

import ast
import functools
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

Command = Callable[..., None]


class Flag(NamedTuple):
    name: str
    kind: type
    help: str
    parse: Callable[[Any], Any] = lambda value: value


def mistake(message: str) -> Exception:
    from battleship_env import UserError

    return UserError(message)


def _whole_numbers(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(length) for length in re.split(r"[,\s]+", text.strip("()[], ")))
    except ValueError:
        raise mistake(f"--ships takes lengths such as 5,4,3,3,2, not {text!r}") from None


def _point(text: str) -> tuple[int, int]:
    from battleship_env.notation.cells import parse_point

    return parse_point(text)


def _tables(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(f"tables = {text}")["tables"]
    except tomllib.TOMLDecodeError:
        raise mistake(
            f"--other-rules takes TOML, such as '[{{height = 8}}, {{touching = false}}]', not {text!r}"
        ) from None


_PLAIN = {"bool": bool, "int": int, "float": float, "str": str}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "Point": _point,
    "tuple[dict[str, Any], ...]": _tables,
    "int | str": lambda text: int(text) if text.isdecimal() else text,
    "tuple[int, ...]": _whole_numbers,
    "tuple[str, ...]": lambda text: [name.strip() for name in text.split(",") if name.strip()],
}


def _definition(package: str, file: str, name: str) -> Any:
    source = (Path(getattr(find_spec(package), "origin", "")).parent / file).read_bytes()
    body: list[Any] = ast.parse(source).body
    return next(
        each for each in body if name in (getattr(each, "name", ""), *map(ast.unparse, getattr(each, "targets", ())))
    )


def _flags_of(dataclass: Any) -> Iterator[Flag]:
    """One for each field that has a docstring."""
    for field, about in itertools.pairwise(dataclass.body):
        if isinstance(field, ast.AnnAssign) and isinstance(about, ast.Expr):
            kind, text = ast.unparse(field.annotation).removesuffix(" | None"), ast.literal_eval(about.value)
            flag = Flag(ast.unparse(field.target), _PLAIN.get(kind, str), text)
            yield flag if kind in _PLAIN else flag._replace(parse=_FROM_TEXT[kind])


RULE_FLAGS = tuple(_flags_of(_definition("battleship_env", "rules.py", "Rules")))
RECIPE_FLAGS = tuple(_flags_of(_definition("battleship_train", "recipe.py", "Recipe")))
_NAMES = ", ".join(
    name.value for name in _definition("battleship_agents", "loading/registry.py", "BUILT_IN").value.keys
)
AGENTS = (
    f"{_NAMES}, a run's folder, an .onnx file, a firing table's or a chain's file, module:attribute, "
    "file.py:attribute, a Stable-Baselines3 .zip, or a language model's journal."
)
Games = Annotated[
    int | None,
    typer.Option(
        help="Games for each agent.", show_default="10,000, 20 for a text function, or one on each fleet of a file"
    ),
]
Seed = Annotated[int, typer.Option(help="Which set of evaluation fleets.")]
Opponent = Annotated[
    str | None,
    typer.Option(
        "--opponent", "--seeker", help="In a duel, or as Hide's seeker: any agent.", show_default="salvo-hard"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]


def with_flags(parameter: str, panel: str, *flags: Flag) -> Callable[[Command], Command]:
    """Replace the command's dict `parameter` with these flags, shown under `panel` in its help."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**arguments: Any) -> None:
            values = {flag: arguments.pop(flag.name) for flag in flags}
            given = {flag.name: flag.parse(value) for flag, value in values.items() if value is not None}
            command(**arguments, **{parameter: given})

        parameters = [each for each in inspect.signature(command).parameters.values() if each.name != parameter]
        for flag in flags:
            option = typer.Option(help=flag.help, rich_help_panel=panel, show_default=False)
            annotation = Annotated[flag.kind | None, option]  # type: ignore[name-defined]
            parameters.append(
                inspect.Parameter(flag.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gather.__annotations__ = {each.name: each.annotation for each in parameters}
        return gather

    return decorate


_PICKLE = Flag("allow_pickle", bool, "Load Stable-Baselines3 .zip files, which can run any code.")
_CODE = Flag(
    "allow_code",
    bool,
    "Import a run's own network or wrapper, and the Python files in a folder of entries. They can run any code.",
)
_TIMEOUT = Flag(
    "move_timeout", float, "Seconds that a policy or hider may take to answer: 120 by default, 0 for no limit."
)
with_rules = with_flags("rules", "Rules (by default a saved agent's own, or else Hunt's)", *RULE_FLAGS)
with_benchmark = with_flags(
    "benchmark_rules",
    "Memory benchmarks",
    Flag("benchmark", str, "Play and score as in Battleship/Memory-v0: popgym-easy, -medium or -hard, or pobax."),
    Flag("previous_action", bool, "Whether your policy is also shown its last action."),
)
with_loading = with_flags("loading", "Your own policies", _PICKLE, _CODE)
with_handling = with_flags("handling", "Your own policies", _PICKLE, _CODE, _TIMEOUT)
_HIDERS = "uniform, sequential, edges, people, hardest, a fleet file, a Hide run's folder, or file.py:attribute"
_FLEETS = Flag("fleets", str, f"What hides the fleet that the agent fires at: {_HIDERS}.")
_OWN_FLEETS = Flag("own_fleets", str, "In a duel, what hides the agent's own fleet.")
with_fleets = with_flags("hiding", "Fleets (by default, as --placement says)", _FLEETS)
with_both_fleets = with_flags("hiding", "Fleets (by default, as --placement says)", _FLEETS, _OWN_FLEETS)
with_wrapper = with_flags(
    "changing",
    "Your own game",
    Flag(
        "wrapper", str, "A Gymnasium wrapper, as file.py:attribute, to rank by return. By default a run's own, or none."
    ),
)
with_text = with_flags(
    "text",
    "Language models",
    Flag("retries", int, "How many more replies a text function may give after a bad one: 2 by default."),
    Flag("concurrency", int, "How many calls to it may be in flight: 8 by default."),
    Flag("journal", Path, "Keep its calls in this .jsonl file, and go on from it. By default a new one in journals/."),
)
with_workers = with_flags(
    "where",
    "Workers (by default, all is done in this process)",
    Flag("workers", int, "Processes to use on this machine."),
    Flag("scheduler", str, "A Dask scheduler's address, to use its workers instead."),
)
