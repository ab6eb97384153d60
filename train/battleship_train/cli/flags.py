"""Groups of flags that a command receives as one dict of those that were given."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import typer

from battleship_env.coordinates import parse_point


class Flag(NamedTuple):
    name: str
    kind: type
    help: str
    parse: Callable[[Any], Any] = lambda value: value


def _ship_lengths(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(length) for length in re.split(r"[,\s]+", text.strip("()[], ")))
    except ValueError:
        raise ValueError(f"--ships takes lengths such as 5,4,3,3,2, not {text!r}") from None


def _shots_a_turn(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _parse_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


RULE_FLAGS = (
    Flag("game", str, "hunt, duel, salvo or rangefinder."),
    Flag("height", int, "Rows, 2 to 26."),
    Flag("width", int, "Columns, 2 to 26."),
    Flag("ships", str, "Lengths, such as 5,4,3,3,2.", _ship_lengths),
    Flag("touching", bool, "Whether ships may touch."),
    Flag("placement", str, "uniform, sequential or edges."),
    Flag("reveal", str, "What a sinking tells: name, cells or nothing."),
    Flag("sonar", bool, "Whether a turn may ping a 3×3 block."),
    Flag("max_pings", int, "Pings a game."),
    Flag("reposition", bool, "Whether a duel allows one move of a ship."),
    Flag("salvo", str, "Shots a turn: a number, or ships for one for each ship afloat.", _shots_a_turn),
    Flag("low", str, "Rangefinder's lower left corner, such as -10,-10.", parse_point),
    Flag("high", str, "Rangefinder's upper right corner.", parse_point),
    Flag("decimals", int, "To which Rangefinder rounds distances."),
)

RECIPE_FLAGS = (
    Flag("steps", int, "PPO steps."),
    Flag("seed", int, "Seeds the weights and the games."),
    Flag("opponent", str, "In a duel: an agent's name, folder or file."),
    Flag("pool", str, "More opponents, with commas between. Each game draws one.", _parse_names),
    Flag("snapshots", int, "Past copies of the network that join the pool."),
    Flag("snapshot_every", int, "Steps between renewals of the newest snapshot."),
    Flag("reward", str, "turns, hits, misses, or in a duel win."),
    Flag("threads", int, "Threads for torch."),
    Flag("device", str, "auto (a CUDA GPU if there is one), cpu, cuda, cuda:N or mps."),
    Flag("start", str, "Start from these weights: ppo, ppo/NAME or a saved agent's folder."),
    Flag("design", str, "The network: lines or lattice."),
    Flag("channels", int, "The network's width."),
    Flag("blocks", int, "The network's depth."),
    Flag("imitation_steps", int, "Moves to learn from the teacher before PPO."),
    Flag("teacher", str, "The agent to imitate: a name, folder or file."),
    Flag("imitation_learning_rate", float, "Falls to 0."),
    Flag("envs", int, "Games played at once."),
    Flag("rollout_steps", int, "Steps in each game between updates."),
    Flag("epochs", int, "Passes over each rollout."),
    Flag("minibatch", int, "Steps in each gradient step."),
    Flag("learning_rate", float, "Falls to 0."),
    Flag("warm_up", int, "Steps over which the learning rate first rises."),
    Flag("entropy", float, "The entropy bonus. Falls to 0."),
    Flag("gamma", float, "The discount."),
    Flag("gae_lambda", float, "GAE's lambda."),
    Flag("clip_range", float, "PPO's clip range."),
    Flag("value_weight", float, "The weight of the critic's loss."),
    Flag("critic", str, "network, or fleet to see the hidden ships and take luck out."),
    Flag("focus", float, "The share of each rollout that is learnt from."),
    Flag("validation_games", int, "Games in each validation; 0 for none."),
    Flag("validate_every", int, "Steps between validations."),
)

WORKER_FLAGS = (
    Flag("workers", int, "Processes to use on this machine."),
    Flag("scheduler", str, "A Dask scheduler's address, to use its workers instead."),
)
WORKERS_PANEL = "Workers (by default, all is done in this process)"

POLICY_FLAGS = (
    Flag("allow_pickle", bool, "Load Stable-Baselines3 .zip files, which can run any code."),
    Flag("move_timeout", float, "Seconds that a policy may take to answer: 120 by default, 0 for no limit."),
)

Command = Callable[..., None]


def with_flags(parameter: str, flags: tuple[Flag, ...], panel: str) -> Callable[[Command], Command]:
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
