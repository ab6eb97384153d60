"""Every agent in duels against every other."""

import itertools
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from battleship_agents.evaluation import DEFAULT_GAMES, choose_rules, make_trial
from battleship_agents.field import Agents, Entrants, some_reasons
from battleship_agents.intervals import Estimate, rate_of
from battleship_agents.parallel.crew import Staffing
from battleship_agents.policies.loading import policy_rules
from battleship_agents.ratings import Ratings, bradley_terry
from battleship_agents.referee.players import make_pairing
from battleship_agents.referee.schedule import Progress, Referee
from battleship_agents.referee.stopwatch import DEFAULT_MOVE_TIMEOUT
from battleship_agents.results import Evaluation, Trial
from battleship_agents.verdicts import Verdict
from battleship_env import Rules
from battleship_env.checks import one_of


@dataclass(frozen=True, eq=False)
class RoundRobin:
    """`duels` has one `Evaluation` for each pair, with the pair's second agent as the opponent."""

    duels: list[Evaluation] = field(repr=False)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def rules(self) -> Rules:
        return self.duels[0].trial.rules

    @property
    def games(self) -> int:
        """For each pair."""
        return self.duels[0].trial.games

    @property
    def seed(self) -> int:
        return self.duels[0].trial.seed

    @property
    def agents(self) -> list[str]:
        """Best first."""
        return list(self.ratings)

    @cached_property
    def ratings(self) -> dict[str, Estimate]:
        """Bradley–Terry ratings, best first. They average 0, and 400 points are odds of ten to one."""
        ratings = {agent: self._fit.of(number) for agent, number in self._numbers.items()}
        return dict(sorted(ratings.items(), key=lambda item: -round(item[1].value, 6)))

    def win_rate(self, agent: str, rival: str) -> Estimate:
        """How often the agent beat the rival."""
        if one_of("agent", agent, self._numbers) == one_of("agent", rival, self._numbers):
            raise ValueError(f"{agent} does not play itself")
        return rate_of(
            self._pairs[agent, rival].won if (agent, rival) in self._pairs else self._pairs[rival, agent].lost
        )

    def versus(self, agent: str, rival: str) -> Verdict:
        """Which of the two has the higher rating, and whether these duels tell them apart."""
        ahead, behind = sorted((one_of("agent", each, self._numbers) for each in (agent, rival)), key=self.agents.index)
        return Verdict(ahead, behind, self._fit.gap(self._numbers[ahead], self._numbers[behind]), self.games)

    def verdicts(self) -> list[Verdict]:
        """On each agent's rating against the next one's."""
        return [self.versus(*pair) for pair in itertools.pairwise(self.agents)]

    def to_dict(self) -> dict[str, Any]:
        matrix = [
            [None if agent == rival else self.win_rate(agent, rival) for rival in self.agents] for agent in self.agents
        ]
        return Trial(self.rules, self.games, self.seed, None).to_dict() | {
            "agents": self.agents,
            "ratings": [
                {"agent": agent, "rating": rating.value, "rating_interval": rating.interval()}
                for agent, rating in self.ratings.items()
            ],
            "win_matrix": [[rate and rate.value for rate in row] for row in matrix],
            "win_matrix_intervals": [[rate and rate.interval() for rate in row] for row in matrix],
            "verdicts": [verdict.to_dict() for verdict in self.verdicts()],
            "duels": [duel.figures() | {"opponent": duel.trial.opponent} for duel in self.duels],
            "skipped": self.skipped,
        }

    def __str__(self) -> str:
        from battleship_agents import report

        return report.as_text(report.round_robin_table(self))

    @cached_property
    def _pairs(self) -> dict[tuple[str, str], Evaluation]:
        return {(duel.agent, str(duel.trial.opponent)): duel for duel in self.duels}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {agent: number for number, agent in enumerate(dict.fromkeys(itertools.chain(*self._pairs)))}

    @cached_property
    def _fit(self) -> Ratings:
        pairs = [(self._numbers[agent], self._numbers[rival]) for agent, rival in self._pairs]
        results = np.array([duel.won.astype(np.int8) - duel.lost for duel in self.duels])
        return bradley_terry(len(self._numbers), pairs, results)


def round_robin(
    agents: Agents = (),
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    baselines: bool = False,
    progress: Progress | None = None,
    allow_pickle: bool = False,
    move_timeout: float | None = DEFAULT_MOVE_TIMEOUT,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    **rule_changes: Any,
) -> RoundRobin:
    """Each pair of agents plays `games` duels, all pairs on the same fleets. The options are those of `compare`.

    The rules default to an agent's own, if they are a duel's, or else to Duel's.
    """
    referee = Referee(Staffing(workers, scheduler, executor), move_timeout, progress)
    entrants = Entrants(agents, baselines, allow_pickle)
    if rules is None:
        own = (policy_rules(agent, allow_pickle) for agent in entrants.named.values())
        rules = next((each for each in own if each and each.is_duel), Rules(game="duel"))
    trial = make_trial(choose_rules([], rules, rule_changes), games, seed, None)
    if not trial.rules.is_duel:
        raise ValueError(f"a round robin needs a duel: {trial.rules.game.title()} is played alone")
    players, skipped = entrants.field(trial.rules)
    if len(players) < 2:
        reasons = f" ({some_reasons(skipped)})" if skipped else ""
        raise ValueError(f"a round robin needs two agents or more that can play, and has {len(players)}{reasons}")
    pairings = [
        make_pairing(replace(trial, opponent=rival.name), player, rival)
        for player, rival in itertools.combinations(players, 2)
    ]
    return RoundRobin(referee.hold_duels(pairings), skipped)
