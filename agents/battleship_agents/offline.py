"""An agent's games as a Minari data set. Stored sets name `make_env` here, so it cannot move."""

import errno
import itertools
import json
import os
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from battleship_agents.evaluation.api import agent_and_rules, pairing_for
from battleship_agents.evaluation.chunk import chunk_size
from battleship_agents.evaluation.dispatch import play_on
from battleship_agents.evaluation.fleets import Fleets
from battleship_agents.evaluation.players import Pairing, make_player
from battleship_agents.evaluation.runner import RunOptions
from battleship_agents.evaluation.spec import EvaluationSpec, make_evaluation_spec
from battleship_agents.importing import LoadOptions, parse_reference
from battleship_agents.loading.digests import digest_of
from battleship_agents.loading.hiders import listed_by
from battleship_agents.loading.names import ALIASES, named_agent
from battleship_agents.loading.registry import AGENT_NAMES
from battleship_agents.loading.resolver import AgentLike
from battleship_agents.players.neural.card import read_card
from battleship_env import AGENT, ENV_IDS, FIRST_RESERVED_SEED, OPPONENT, BattleshipEnv, Rules, UserError, __version__
from battleship_env.agent import UnsuitedRulesError
from battleship_env.checks import require_extra
from battleship_env.files.reading import KB, MB
from battleship_env.files.writing import require_folder, write_unused, write_whole
from battleship_env.fleets.hiders import HIDERS, HiderLike, make_hider, source_of
from battleship_env.fleets.options import HIDER_ARGUMENTS
from battleship_env.geometry import describe_fleets
from battleship_env.rules import RULE_NAMES, one_opponent, opponent_in
from battleship_env.salvo_ai.scratch import LEVELS
from battleship_env.wrappers import UniformInfo

if TYPE_CHECKING:
    from minari import MinariDataset

FORMAT_VERSION = 2  # the env of version 1 has no `max_episode_steps`, `digests` or `aliases`
_V1_PPO = "hunt-lattice hunt-sonar-lattice duel-self-play salvo-general rangefinder rangefinder-large general volleys"
_V1_ALIASES = {"ppo": [f"ppo/{name}" for name in (*_V1_PPO.split(), "hide-mixed")]}
DEFAULT_GAMES = REFERENCE_GAMES = 1000
# At each end of the scale, the first that can play the rules. All are quick, and none needs torch.
_REFERENCES = {"min": ("random", "uniform"), "max": ("salvo-hard", "lattice", "hardest", "edges")}
_WRITTEN_AT_ONCE = 50
_EPISODE_OVERHEAD, _SPARE = 30 * KB, 64 * MB

Episode = dict[str, Any]  # the fields of Minari's `EpisodeBuffer`


def record(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    dataset_id: str | None = None,
    seed: int = 0,
    reward: str | None = None,
    opponent: str | os.PathLike[str] | None = None,
    seeker: str | os.PathLike[str] | None = None,
    fleets: HiderLike | None = None,
    own_fleets: HiderLike | None = None,
    **options: Any,
) -> "MinariDataset":
    """Write a policy's games to a new Minari data set, and return it. The other arguments are those of `evaluate`.

    Args:
        games: How many episodes.
        dataset_id: What `minari.load_dataset` will take. The default is like "battleship/hunt/search-v0".
        seed: Which set of games. None of them is an evaluation game.
        reward: As in the env.
        opponent: What `make_agent` takes. Code is refused, as the data set must be able to make its env again.
        fleets: A hider's name, a file or a list of fleets, which is drawn from at random, as in the env.
    """
    require_extra("minari", "recording a data set")
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    run = RunOptions.of(options)
    agent, rules = agent_and_rules(agent, rules, run)
    rival = opponent_in(rules, one_opponent(rules, opponent, seeker))
    env_spec = _env_spec(rules, reward, rival, fleets=fleets, own_fleets=own_fleets)
    spec = _as_the_env_deals(make_evaluation_spec(rules, games, seed, run.loading, rival), env_spec)
    pairing = pairing_for(agent, rival, spec, games, run)
    name = pairing.player.name
    dataset_id = _default_id(name, rules) if dataset_id is None else dataset_id
    folder = _new_folder(dataset_id)

    def save(draft: Path) -> None:
        draft.mkdir()
        storage = MinariStorage.new(draft / "data", env_spec=env_spec)
        with closing(_episodes(pairing, env_spec, run)) as episodes:  # type: ignore[type-var]
            while some := list(itertools.islice(episodes, _WRITTEN_AT_ONCE)):
                _require_room(draft, some, games - storage.total_episodes)
                storage.update_episodes([EpisodeBuffer(**each) for each in some])
                run.show_progress(name, storage.total_episodes, games)
        about = {"dataset_id": dataset_id, "algorithm_name": name, "minari_version": minari.__version__}
        about["description"] = f"{games:,} games of Battleship's {rules.game.title()}, played by {name}."
        ours = {"format_version": FORMAT_VERSION, "battleship_version": __version__, "rules": rules.to_dict()}
        storage.update_metadata(about | ours | _reference_scores(pairing, env_spec))

    written = write_unused(folder, save, _later_versions(folder))
    namespace = dataset_id.rpartition("/")[0]
    if namespace and namespace not in minari.namespace.list_local_namespaces():
        minari.namespace.create_namespace(namespace)
    if written != folder:
        other_id, file = dataset_id.removesuffix(folder.name) + written.name, written / "data/metadata.json"
        write_whole(file, json.dumps(json.loads(file.read_bytes()) | {"dataset_id": other_id}).encode())
        raise UserError(f"{dataset_id} was taken in the meantime, so this was saved as {other_id}")
    return minari.load_dataset(dataset_id)


def _default_id(agent: str, rules: Rules) -> str:
    name = re.sub(r"[^\w-]+", "-", Path(agent).name).strip("-")[:100] or "agent"
    return f"battleship/{rules.game}/{name}-v0"


def _new_folder(dataset_id: str) -> Path:
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise UserError(
            f"{dataset_id!r} is not a Minari id, such as mine/first-v0: that is letters, digits, - and _, with a "
            "version, and a namespace before a / needs at least two of them"
        ) from None
    folder, groups = require_folder(get_dataset_path(dataset_id)), dataset_id.lower().split("/")[:-1]
    if {"data", ""} & {*groups} or any((each / "data").exists() for each in folder.parents[: len(groups)]):
        raise UserError(
            f"Minari could not list its data sets beside {dataset_id}, as it takes any folder that holds `data` for "
            "one: choose a namespace that is not empty, `data` or a data set"
        )
    if os.path.lexists(folder):
        free = next(each.name for each in _later_versions(folder) if not os.path.lexists(each))
        raise UserError(
            f"the data set {dataset_id} already exists, in {folder}: choose a new id, "
            f"such as --dataset-id {dataset_id.removesuffix(folder.name)}{free}"
        )
    return folder


def _require_room(folder: Path, some: list[Episode], games_left: int) -> None:
    """Before each write, as HDF5 crashes the process if one fails."""
    size = _EPISODE_OVERHEAD + np.mean(
        [each["observations"].nbytes + each["infos"]["action_mask"].nbytes for each in some]
    )
    needed, free = int(size * (games_left + len(some))), shutil.disk_usage(folder).free
    try:
        if needed + _SPARE > free:
            raise OSError(errno.ENOSPC, f"it has {free / MB:,.0f} free")
        with tempfile.TemporaryFile(dir=folder) as trial:  # a quota, or a limit on the size of a file
            trial.truncate(needed + sum(file.stat().st_size for file in folder.glob("data/*")))
            trial.write(bytes(int(2 * size * len(some))))
    except OSError as error:
        raise UserError(
            f"{games_left:,} games need about {needed / MB:,.1f} MB, which {folder.parent} cannot take "
            f"({error.strerror}): record fewer, or set MINARI_DATASETS_PATH to a folder on a larger disk"
        ) from None


def _later_versions(folder: Path) -> Iterator[Path]:
    """Minari cannot list its data sets beside a folder that is named in any other way."""
    name, _, version = folder.name.rpartition("-v")
    return (folder.with_name(f"{name}-v{number}") for number in itertools.count(int(version) + 1))


def _env_spec(rules: Rules, reward: str | None, opponent: object, **hiders: Any) -> EnvSpec:
    """In terms that JSON can hold."""
    options = rules.to_dict() | {"reward": rules.traits.reward if reward is None else reward}
    for name, given in hiders.items():
        if given is not None:
            is_list = isinstance(given, Iterable) and not isinstance(given, str)
            options[name] = given if is_list else _stored_name(name, given, HIDERS)
            if (listed := listed_by(make_hider(options[name], rules))) is not None:
                options[name] = describe_fleets(rules, listed)
    if opponent is not None:
        options["opponent"] = _stored_name("opponent", opponent, AGENT_NAMES)
    # More than any game takes, as the env ends its own. Libraries such as d3rlpy need a number.
    volley = len(rules.ships) if rules.salvo == "ships" else int(rules.salvo)
    most_steps = (rules.turn_limit + 2 * sum(rules.ships) + 1) * volley + 1
    env_spec = replace(gym.spec(ENV_IDS[rules.game]), kwargs=options, max_episode_steps=most_steps)
    digests = {value: digest_of(value) for value in options.values() if isinstance(value, str) and os.path.isabs(value)}
    if digests or opponent not in (None, *LEVELS):
        options |= {"digests": digests, "aliases": ALIASES}
        env_spec = replace(env_spec, entry_point=f"{__name__}:{make_env.__name__}", vector_entry_point=None)
    gym.make(env_spec).close()  # which checks the options
    return env_spec


def _stored_name(what: str, given: object, names: Container[object]) -> str:
    if isinstance(given, str | os.PathLike) and not parse_reference(given):
        if given in names or not (path := Path(given).expanduser()).exists():
            return os.fspath(given)
        if path.suffix.lower() != ".zip" and not (path.is_dir() and read_card(path).source):
            return os.fspath(path.absolute())
    raise UserError(
        f"a data set must be able to make its env again without running code, so give its {what} as a name or a file, "
        "and export a zip or a network of your own to ONNX first"
    )


def make_env(
    *, digests: Mapping[str, str] = {}, aliases: Mapping[str, Sequence[str]] = _V1_ALIASES, **options: Any
) -> BattleshipEnv:
    """A data set's env, where it names files, or an opponent that envs do not know."""
    for name, path in options.items():
        if isinstance(path, str) and path in digests and digest_of(path) != digests[path]:
            raise UserError(
                f"the data set's {name} came from {path}, which has changed or is gone: put it back as it was, "
                f"or choose with recover_environment({name}=...)"
            )
    rules = Rules(**{name: value for name, value in options.items() if name in RULE_NAMES})
    if isinstance(opponent := options.get("opponent"), str | os.PathLike):
        options["opponent"] = named_agent(opponent, rules.opponent_rules, LoadOptions(aliases=aliases), None)
    return BattleshipEnv(**options)


def _as_the_env_deals(spec: EvaluationSpec, env_spec: EnvSpec) -> EvaluationSpec:
    """The games of the env's `reset(seed=...)`, all recorded, on seeds below those that are kept for evaluation."""
    given = {name: hider for name, hider in env_spec.kwargs.items() if name in HIDER_ARGUMENTS}
    fleets: dict[str, Any] = {name: Fleets(name, source_of(make_hider(given[name], spec.rules))) for name in given}
    first_seed = spec.seeds.start - FIRST_RESERVED_SEED
    return replace(spec, recorded=spec.games, first_seed=first_seed, alternates=False, **fleets)


def _episodes(pairing: Pairing, env_spec: EnvSpec, run: RunOptions) -> Iterator[Episode]:
    """Games are played in chunks, as in an evaluation, and then one by one through the env for what it returns."""
    spec, replies = pairing.spec, deque[int]()
    opponent = SimpleNamespace(act=lambda observations, masks: np.array([replies.popleft()]))
    options: dict[str, Any] = env_spec.kwargs | {"opponent": opponent if pairing.opponent else None}
    env = UniformInfo(make_env(**options))
    tasks = ((pairing, first) for first in range(0, spec.games, chunk_size(pairing)))
    with closing(play_on(run.worker_config, tasks, lambda _: True, run.loading.move_timeout)) as chunks:  # type: ignore[type-var]
        for _, chunk in chunks:
            for player, faults in zip(pairing.players, chunk.faults, strict=False):
                for game, reason in sorted(faults.items()):
                    raise UserError(f"nothing was saved, as {player.name} failed in {spec.game_text(game)}: {reason}")
            for game, moves in sorted(chunk.moves.items()):
                replies = deque(moves["action"][moves["side"] == OPPONENT].tolist())
                yield _episode(env, spec.seeds[game], moves["action"][moves["side"] == AGENT].tolist())


def _episode(env: gym.Env, seed: int, actions: list[int]) -> Episode:
    observation, info = env.reset(seed=seed)
    steps = [env.step(action) for action in actions]
    if not (steps and any(steps[-1][2:4])):  # the opponent won before the agent could move, which a step reports
        actions.append(int((steps[-1][4] if steps else info)["action_mask"].argmax()))
        steps.append(env.step(actions[-1]))
    observations, rewards, terminations, truncations, infos = zip(*steps, strict=True)
    return {
        "seed": seed,
        "observations": np.array([observation, *observations]),
        "actions": np.array(actions, np.int64),
        "rewards": np.array(rewards),
        "terminations": np.array(terminations),
        "truncations": np.array(truncations),
        "infos": {name: np.array([each[name] for each in (info, *infos)]) for name in info},
    }


def _reference_scores(pairing: Pairing, env_spec: EnvSpec) -> dict[str, Any]:
    """Minari's two mean returns, on the first evaluation seeds. A reward that cannot tell them apart gets neither."""
    spec = replace(pairing.spec, games=REFERENCE_GAMES, recorded=REFERENCE_GAMES, first_seed=FIRST_RESERVED_SEED)
    scores: dict[str, Any] = {"num_episodes_average_score": REFERENCE_GAMES}
    for end, names in _REFERENCES.items():
        for name in names:
            with suppress(UnsuitedRulesError):
                player = make_player(name, spec.rules, LoadOptions())
                break
        else:
            return {}
        episodes = _episodes(Pairing(spec, player, pairing.opponent), env_spec, RunOptions())
        scores[f"ref_{end}_score"] = float(np.mean([episode["rewards"].sum() for episode in episodes]))
        scores[f"ref_{end}_agent"] = player.name
    return scores if scores["ref_min_score"] < scores["ref_max_score"] else {}
