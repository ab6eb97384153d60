"""Training runs for several recipes and seeds, on any workers."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.importing import LoadOptions, explain
from battleship_agents.loading.wrappers import WrapperError
from battleship_agents.parallel.pool import WorkerError
from battleship_agents.parallel.serialization import homes_of, pickled_with_code
from battleship_agents.parallel.workers import WorkerConfig
from battleship_env import UserError
from battleship_env.files.writing import require_folder, write_new
from battleship_train.recipe import Recipe, load_recipe
from battleship_train.training.checkpoint import CHECKPOINT_FILE
from battleship_train.training.provenance import NewRun, prepare
from battleship_train.training.run import train_with, write_files

RecipeLike = Recipe | str | os.PathLike[str]
Outcome = tuple[dict[str, bytes], str | None]  # files by path within a run's folder, and any fault of its wrapper
_scratch_folder = partial(tempfile.TemporaryDirectory, prefix="battleship-run-", ignore_cleanup_errors=True)


class SweepRun(NamedTuple):
    """One run of a sweep. If it failed, `error` says why. It then has a folder only if its wrapper failed midway."""

    recipe: Recipe
    folder: Path
    error: str | None = None


def sweep(
    recipes: RecipeLike | Iterable[RecipeLike] | Mapping[str, RecipeLike],
    folder: str | os.PathLike[str],
    *,
    seeds: Iterable[int] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Callable[[SweepRun, int, int], None] | None = None,
    allow_pickle: bool = False,
    allow_code: bool = False,
    **overrides: Any,
) -> list[SweepRun]:
    """Train each recipe with each seed. A run that fails has an `error`, and the others go on.

    Args:
        recipes: Names, files or `Recipe`s, or a dict of them by name.
        folder: Each run goes in `folder/RECIPE-seed-N`.
        seeds: By default, each recipe's own.
        workers: As in `evaluate`, like `scheduler`, `executor`, `allow_pickle` and `allow_code`.
        progress: Called as each run ends, with it, the runs done and the runs in all.
        **overrides: For every recipe, as in `load_recipe`.
    """
    worker_config, folder = WorkerConfig(workers, scheduler, executor), Path(folder).expanduser()
    if seeds is not None and "seed" in overrides:
        raise UserError("seed would do nothing beside seeds: give one of them")
    runs = _plan(_by_name(recipes, overrides), seeds, folder)
    prepared = {run: prepare(run.recipe, run.folder, LoadOptions(allow_pickle, allow_code)) for run in runs}
    ended: dict[Path, SweepRun] = {}
    with closing(_train_all(prepared, worker_config)) as outcomes:  # type: ignore[type-var]
        for run, outcome in outcomes:
            try:
                files, fault = outcome()
                write_new(run.folder, partial(write_files, files=files))
                run = run._replace(error=fault and f"{fault}. The run so far is in {run.folder}")
            except Exception as error:
                run = run._replace(error=explain(error))
            ended[run.folder] = run
            if progress is not None:
                progress(run, len(ended), len(runs))
    return [ended[run.folder] for run in runs]


def _by_name(recipes: Any, overrides: dict[str, Any]) -> dict[str, Recipe]:
    if isinstance(recipes, Mapping):
        named = list(recipes.items())
    else:
        listed = [recipes] if isinstance(recipes, Recipe | str | os.PathLike) else list(recipes)
        named = [
            (f"recipe-{n}" if isinstance(each, Recipe) else Path(each).stem, each) for n, each in enumerate(listed, 1)
        ]
    loaded: dict[str, Recipe] = {}
    for name, recipe in named:
        if name in loaded or Path(name).name != name:
            raise UserError(f"each recipe needs a name of its own that can name a folder, and {name!r} is not one")
        if isinstance(recipe, Recipe) and overrides:
            raise UserError(f"{', '.join(overrides)} can override a recipe's name or file, but not a Recipe")
        loaded[name] = recipe if isinstance(recipe, Recipe) else load_recipe(recipe, **overrides)
    return loaded


def _plan(recipes: dict[str, Recipe], seeds: Iterable[int] | None, folder: Path) -> list[SweepRun]:
    if seeds is not None:
        if not isinstance(seeds, Iterable):
            raise UserError(f"seeds must be a list such as [0, 1, 2], not {seeds!r}")
        if len(set(seeds := list(seeds))) < len(seeds):
            raise UserError("seeds must differ, as one seed always gives the same run")
    runs = [
        SweepRun(seeded, folder / f"{name}-seed-{seeded.seed}")
        for name, recipe in recipes.items()
        for seeded in ([recipe] if seeds is None else [replace(recipe, seed=seed) for seed in seeds])
    ]
    if not runs:
        raise UserError("a sweep needs at least one recipe and one seed")
    for run in runs:
        if os.path.lexists(run.folder):
            raise UserError(f"{run.folder} already exists, and a run never overwrites another: choose a new folder")
        require_folder(run.folder)
    return runs


def _train_all(
    runs: dict[SweepRun, NewRun], worker_config: WorkerConfig
) -> Iterator[tuple[SweepRun, Callable[[], Outcome]]]:
    """Each run as it ends, with a call that returns its outcome or raises its error."""
    if not worker_config.is_parallel:
        for run, each in runs.items():
            yield run, partial(_train_files, each)
        return
    # A worker that is killed cannot clear up, so those on this machine work inside a folder of ours.
    with _scratch_folder() as scratch, worker_config.start() as pool:
        pending = {pool.submit(_train_files, _packed(each), scratch): run for run, each in runs.items()}
        while pending:
            for future in pool.wait(pending):
                yield pending.pop(future), partial(pool.result, future)


def _packed(run: NewRun) -> bytes:
    inputs = run.inputs
    agents = inputs.opponent, inputs.teacher, *inputs.pool, *inputs.hiders.values()
    code = *agents, inputs.design and inputs.design.maker, inputs.wrapper and inputs.wrapper.make
    try:
        return pickled_with_code(run, [home for each in code for home in homes_of(each)])
    except Exception as error:
        raise WorkerError(
            f"a design, a wrapper, an opponent, a hider or a teacher cannot be sent to a worker: {explain(error)}"
        ) from None


def _train_files(run: NewRun | bytes, inside: str | None = None) -> Outcome:
    """Perhaps on a worker, which is sent its inputs packed, and may share no folder with the caller."""
    with _scratch_folder(dir=inside if inside and os.access(inside, os.W_OK) else None) as scratch:
        folder, fault = Path(scratch), None
        try:
            train_with(pickle.loads(run) if isinstance(run, bytes) else run, folder)
        except WrapperError as error:
            if not (folder / CHECKPOINT_FILE).is_file():
                raise
            fault = str(error)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}, fault
