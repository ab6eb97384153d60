"""Training runs for several recipes and seeds, on any workers."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from battleship_agents.adapters.importing import explain
from battleship_agents.parallel.workers import WorkerConfig
from battleship_train.recipe import Recipe, load_recipe
from battleship_train.training.opponents import Partners, make_partners

RecipeLike = Recipe | str | os.PathLike[str]
Files = dict[str, bytes]  # by path within a run's folder


class SweepRun(NamedTuple):
    recipe: Recipe
    folder: Path
    error: str | None = None  # why it failed, in which case there is no folder


def sweep(
    recipes: RecipeLike | Iterable[RecipeLike] | Mapping[str, RecipeLike],
    folder: str | os.PathLike[str],
    *,
    seeds: Iterable[int] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Callable[[SweepRun, int, int], None] | None = None,
    **overrides: Any,
) -> list[SweepRun]:
    """Train each recipe with each seed, or else with its own, into `folder/RECIPE-seed-N`.

    A run that fails has an `error`, and the others go on. `progress` is told of each run as it ends, with the runs
    done and the runs in all. Other keywords override every recipe's keys, as in `load_recipe`.
    """
    worker_config, folder = WorkerConfig(workers, scheduler, executor), Path(folder).expanduser()
    runs = _plan(_by_name(recipes, overrides), seeds, folder)
    partners = {run: make_partners(run.recipe) for run in runs}
    _require_writable(folder)
    ended: dict[Path, SweepRun] = {}
    with closing(_train_all(partners, worker_config)) as outcomes:  # type: ignore[type-var]
        for run, outcome in outcomes:
            try:
                _write_run(outcome(), run.folder)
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
            raise ValueError(f"each recipe needs a name of its own that can name a folder, and {name!r} is not one")
        if isinstance(recipe, Recipe) and overrides:
            raise ValueError(f"{', '.join(overrides)} can override a recipe's name or file, but not a Recipe")
        loaded[name] = recipe if isinstance(recipe, Recipe) else load_recipe(recipe, **overrides)
    return loaded


def _plan(recipes: dict[str, Recipe], seeds: Iterable[int] | None, folder: Path) -> list[SweepRun]:
    if seeds is not None:
        if not isinstance(seeds, Iterable):
            raise ValueError(f"seeds must be a list such as [0, 1, 2], not {seeds!r}")
        if len(set(seeds := list(seeds))) < len(seeds):
            raise ValueError("seeds must differ, as one seed always gives the same run")
    runs = [
        SweepRun(seeded, folder / f"{name}-seed-{seeded.seed}")
        for name, recipe in recipes.items()
        for seeded in ([recipe] if seeds is None else [replace(recipe, seed=seed) for seed in seeds])
    ]
    if not runs:
        raise ValueError("a sweep needs at least one recipe and one seed")
    for run in runs:
        if os.path.lexists(run.folder):
            raise ValueError(f"{run.folder} already exists, and a run never overwrites another: choose a new folder")
    return runs


def _require_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"{folder} cannot be written: {nearest} is a file, or read-only")


def _train_all(
    runs: dict[SweepRun, Partners], worker_config: WorkerConfig
) -> Iterator[tuple[SweepRun, Callable[[], Files]]]:
    """Each run as it ends, with a call that returns its files or raises its error."""
    if not worker_config.is_parallel:
        for run, partners in runs.items():
            yield run, partial(_train_here, run.recipe, partners)
        return
    with worker_config.start() as pool:
        pending: dict[Future[Files], SweepRun] = {}
        try:
            for run, partners in runs.items():
                pending[pool.submit(_train_here, run.recipe, partners)] = run
            while pending:
                for future in pool.wait(pending):
                    yield pending.pop(future), partial(pool.result, future)
        finally:
            for future in pending:
                pool.drop(future)


def _train_here(recipe: Recipe, partners: Partners) -> Files:
    """On a worker, which may share no folder with the caller."""
    from battleship_train.training.run import train_with

    with tempfile.TemporaryDirectory(prefix="battleship-run-") as scratch:
        folder = train_with(recipe, partners, Path(scratch))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _write_run(files: Files, folder: Path) -> None:
    """The folder appears whole or not at all."""
    draft = folder.with_name(f".{folder.name}.{os.getpid()}.part")
    try:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    try:
        draft.rename(folder)
    except OSError:
        raise ValueError(f"{folder} was taken while the run trained, so the run is in {draft}") from None
