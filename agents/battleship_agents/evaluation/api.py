"""`evaluate`, and the steps from a user's arguments to a pairing, which other functions share with it."""

from collections.abc import Collection, Iterable
from typing import Any

from battleship_agents.evaluation.players import (
    Pairing,
    make_pairing,
    make_player,
    make_rival,
    require_fit,
    run_folder,
)
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import RunOptions, failure_throughout, measure, takes_run_options
from battleship_agents.evaluation.spec import EvaluationSpec, make_evaluation_spec
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.hiders import AnyHider
from battleship_agents.loading.networks import require_unwrapped
from battleship_agents.loading.resolver import AgentLike, policy_rules, require_stated_rules
from battleship_agents.loading.wrappers import Wrapper, WrapperLike, load_wrapper, run_wrapper
from battleship_agents.parallel.isolation import isolated
from battleship_agents.players.neural.card import read_card
from battleship_env import MemoryRules, Rules, UserError
from battleship_env.rules import checked_rules, one_opponent


@takes_run_options
def evaluate(
    agent: AgentLike,
    rules: Rules | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    opponent: AgentLike | None = None,
    seeker: AgentLike | None = None,
    fleets: AnyHider | None = None,
    own_fleets: AnyHider | None = None,
    wrapper: WrapperLike | None = None,
    **options: Any,
) -> Evaluation:
    """Play one policy on the evaluation fleets.

    A game in which the policy fails scores the worst and is listed in `faults`; under `illegal="raise"` it raises.
    A policy that fails in every game has no score, which is a `UserError`.

    Args:
        agent: Anything that `as_agent` takes. Code that is named by file or module runs in a process of its own.
        rules: By default the policy's own, or else Hunt's.
        games: How many to play: 10,000, or 20 for a text function, or one on each fleet of a list.
            In a duel the agent opens the even ones.
        seed: Which set of evaluation fleets.
        opponent: In a duel, anything that `as_agent` takes. The default is "salvo-hard".
        seeker: Hide's name for the opponent, which plays Hunt for the agent's fleet.
        fleets: What hides the fleet that the agent fires at: anything that `as_hider` takes. A list or a file is
            played in order, and goes round again if there are more games than fleets.
        own_fleets: The same for the agent's own fleet, in a duel.
        wrapper: Changes the game: a Gymnasium wrapper's class, a function from env to env, or "file.py:attribute".
            The score is then the mean return. By default a run has the one that it was trained with, which needs
            `allow_code`; "none" gives the plain game.
        **options: Single rules to change, such as `height=8`; a memory `benchmark`, with `previous_action`;
            and the keywords below.

    Keyword Args:
        progress (Callable): Called with an agent's name, its games done and its games in all.
        allow_pickle (bool): Whether an SB3 zip may be opened. Opening one can run any code.
        allow_code (bool): Whether a run's own network or wrapper may be imported. That can run any code.
        move_timeout (float): Seconds that a policy or hider may take to answer, or 0 for no limit. The default is 120.
        retries (int): How many more replies a text function may give after a bad one. The default is 2.
        concurrency (int): How many calls to a text function may be in flight. The default is 8.
        journal (str): The file that keeps those calls, or False for none. The same run goes on from it. By default
            it is a new one in `journals/`. A text function that leaves a game unfinished has no score.
        workers (int): Local processes to share the games among. Like the next two, it changes no figure.
        scheduler (str): A Dask scheduler's address, to use its workers instead.
        executor (Executor): Any `concurrent.futures.Executor`, to use that instead.
    """
    run = RunOptions.of(options)
    agent, rules = agent_and_rules(agent, rules, run)
    opponent = one_opponent(rules, opponent, seeker)
    chosen = choose_wrapper([agent], wrapper, rules, run.loading)
    spec = make_evaluation_spec(rules, games, seed, run.loading, opponent, fleets, own_fleets, chosen)
    result = measure(pairing_for(agent, opponent, spec, games, run), run)
    if failure := failure_throughout(result):
        raise failure
    return result


def agent_and_rules(agent: AgentLike, rules: Rules | None, run: RunOptions) -> tuple[Any, Rules]:
    """The agent as `isolated` returns it, and the rules that it is to play."""
    agent = isolated(agent, run.loading)
    return agent, choose_rules([agent], rules, run.rule_changes, run.loading)


def pairing_for(
    agent: Any, opponent: AgentLike | None, spec: EvaluationSpec, games: int | None, run: RunOptions
) -> Pairing:
    player = require_fit(make_player(agent, spec.rules, spec.loading(run.loading)), spec)
    players = [player, make_rival(opponent, spec.rules, run.loading)]
    spec, (player, rival) = run.text.fit(spec, games, players)
    return make_pairing(spec, player, rival)


def choose_rules(
    agents: Collection[AgentLike], rules: Rules | None, changes: dict[str, Any], options: LoadOptions
) -> Rules:
    """Those given, or else the first agent's own, or else Hunt's; and then with the changes."""
    if rules is None:
        rules = next(filter(None, (policy_rules(agent, options) for agent in agents)), None)
        if rules is None and not changes:
            for agent in agents:
                require_stated_rules(agent, options)
        if "benchmark" in changes and not isinstance(rules, MemoryRules):
            rules = MemoryRules()
        rules = rules or Rules()
    if not isinstance(rules, MemoryRules) and {"benchmark", "previous_action"} & changes.keys():
        raise UserError("a benchmark has its own rules, so it goes without others, and previous_action goes with one")
    return checked_rules(rules).changed(**changes)


def choose_wrapper(
    agents: Collection[object], given: WrapperLike | None, rules: Rules, options: LoadOptions
) -> Wrapper | None:
    """By default, the one that the runs among the agents were trained with."""
    if given == "none":
        return None
    if given is not None and isinstance(rules, MemoryRules):
        raise UserError("a benchmark has its own rewards and scale, so it takes no wrapper")
    if given is not None:
        return load_wrapper(given)
    for agent in agents:
        require_unwrapped(agent)
    names = {folder: read_card(folder).wrapper for folder in filter(None, map(run_folder, agents))}
    wrappers = {run_wrapper(name, folder, options) for folder, name in names.items() if name}
    if len(wrappers) > 1:
        listed = " and ".join(sorted(each.name for each in wrappers))
        raise UserError(f"these runs have wrappers whose code differs ({listed}): choose one with --wrapper")
    return next(iter(wrappers), None)


def duel_rules(agents: Iterable[AgentLike], options: LoadOptions) -> Rules:
    """The first agent's own that are a duel's, or else Duel's."""
    own = (policy_rules(agent, options) for agent in agents)
    return next((each for each in own if each and "won" in each.traits.scores), Rules(game="duel"))
