"""What a report says of one game. The slow parts are worked out when first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from battleship_agents.diagnosis import diagnose_results
from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.diagnosis.review import GameReview, review_game
from battleship_agents.evaluation.ratings import RoundRobin
from battleship_agents.evaluation.results import Comparison, Evaluation
from battleship_agents.evaluation.runner import Progress
from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.exploitability.result import Attack
from battleship_agents.players.odds.cache import OddsCache
from battleship_agents.reporting import wording
from battleship_agents.reporting.series import Entrant, Series, round_robin_entrant
from battleship_agents.reporting.viewer import ViewerData
from battleship_agents.reporting.wording import Wording, counted, shortened
from battleship_agents.statistics import Estimate, Verdict, gap_between_rates
from battleship_env import Rules
from battleship_env.arrays import Array

# Beyond the leaderboard, which lists every agent.
MOST_SHOWN = 40
_TIES_EXPLAINED = 3
_LONGEST_NAME = 41
_SHARED_GAMES = 2
_MOST_BARS = 130


class Matrix(NamedTuple):
    """How often the row's agent beat the column's. The diagonal holds None."""

    places: list[int]  # on the leaderboard, from 1
    names: list[str]
    rates: list[list[Estimate | None]]


class Maps(NamedTuple):
    """A heat map for each entrant."""

    kind: str  # the figure's file name, and a class on the page
    label: str
    shares: list[Array]
    if_empty: str = "It never fired"


@dataclass(frozen=True, eq=False)
class Section:
    result: Comparison | RoundRobin
    round_robin: RoundRobin | None
    diagnosed_games: int | None
    progress: Progress | None
    share_of_work: float = 1

    @property
    def trial(self) -> EvaluationSpec:
        return self.result.trial

    @property
    def rules(self) -> Rules:
        return self.trial.rules

    @property
    def words(self) -> Wording:
        return wording.wording_for(self.trial)

    @property
    def is_round_robin(self) -> bool:
        return isinstance(self.result, RoundRobin)

    @property
    def hider_notes(self) -> list[str]:
        return wording.hider_notes(self.trial, self.is_round_robin)

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """Every agent's, best first."""
        if isinstance(self.result, RoundRobin):
            return self.result.ratings
        return {result.agent: result.score for result in self.result.results}

    @property
    def score_name(self) -> str:
        return "Rating" if self.is_round_robin else self.trial.metric.name

    def score_text(self, score: Estimate) -> str:
        return (wording.rating_text if self.is_round_robin else self.trial.metric.text)(score)

    @property
    def notes(self) -> list[str]:
        """Under the leaderboard: what would settle the ties at the top, who misbehaved, and who was left out."""
        ties = [verdict for verdict in self.result.verdicts() if not verdict.told_apart]
        notes = [
            str(tie._replace(ahead=shortened(tie.ahead, _LONGEST_NAME), behind=shortened(tie.behind, _LONGEST_NAME)))
            for tie in ties[:_TIES_EXPLAINED]
        ]
        if isinstance(self.result, RoundRobin):
            notes += wording.forfeit_notes(self.result.duels)
        else:
            notes += wording.weights_notes(self.result.results)
            notes += wording.reference_notes(self.trial) + wording.fault_notes(self.result.results)
            notes += wording.forfeit_notes(self.round_robin.duels) if self.round_robin and self.rules.is_duel else []
        return notes + [f"Left out: {reason}" for reason in self.result.skipped.values()]

    @cached_property
    def entrants(self) -> list[Entrant]:
        if isinstance(self.result, RoundRobin):
            return [round_robin_entrant(self.result, name) for name in self.result.agents[:MOST_SHOWN]]
        return [Entrant(result.agent, [Series(result)]) for result in self.result.results[:MOST_SHOWN]]

    @property
    def has_moves(self) -> bool:
        """Results that were read from an export have none."""
        return all(entrant.shots for entrant in self.entrants)

    @property
    def attacks(self) -> list[Attack]:
        """One for each entrant, or none."""
        attacks = self.result.attacks if isinstance(self.result, Comparison) else {}
        return [attacks[entrant.name] for entrant in self.entrants if attacks]

    def versus(self, place: int, other: int) -> Verdict:
        """On two places of the leaderboard, counted from 0."""
        if isinstance(self.result, RoundRobin):
            return self.result.versus(self.result.agents[place], self.result.agents[other])
        return self.result.results[place].versus(self.result.results[other])

    @cached_property
    def ties(self) -> list[list[int]]:
        """For each place, the others that it cannot be told apart from. Below those shown, only neighbours count."""
        ties: list[list[int]] = [[] for _ in self.scores]
        for place in range(1, len(ties)):
            for above in range(place) if place < MOST_SHOWN else [place - 1]:
                if not self.versus(above, place).told_apart:
                    ties[place].append(above)
                    ties[above].append(place)
        return ties

    @cached_property
    def matrix(self) -> Matrix | None:
        """None for one agent, and for a duel without a round robin."""
        robin = self.result if isinstance(self.result, RoundRobin) else self.round_robin
        playing = {
            place: entrant
            for place, entrant in enumerate(self.entrants, 1)
            if not self.rules.is_duel or (robin and entrant.name in robin.agents)
        }

        def rate(row: Entrant, column: Entrant) -> Estimate:
            if robin and self.rules.is_duel:
                return robin.win_rate(row.name, column.name)
            return _share_of_fleets(row.series[0].result, column.series[0].result)

        rates = [
            [None if row is column else rate(row, column) for column in playing.values()] for row in playing.values()
        ]
        return (
            Matrix(list(playing), [entrant.name for entrant in playing.values()], rates) if len(playing) > 1 else None
        )

    @cached_property
    def turn_edges(self) -> list[float]:
        """Of the bars in which all agents' games are counted. Each bar takes a whole number of turns."""
        turns = np.concatenate([entrant.turns for entrant in self.entrants])
        low, high = (int(turns.min()), int(turns.max())) if turns.size else (1, 1)
        step = (high - low) // _MOST_BARS + 1
        return [edge - 0.5 for edge in range(low, high + step + 1, step)]

    @property
    def opening_shots(self) -> int:
        """How many shots make an opening: ten on the standard board."""
        return 2 if self.rules.is_rangefinder else min(max(self.rules.cells // 10, 2), 10)

    @cached_property
    def maps(self) -> list[Maps]:
        """Where the agents fire first, and where they place their ships."""
        maps, traits, shots = [], self.rules.traits, self.opening_shots
        if self.has_moves and traits.fires:
            maps.append(Maps("first-shots", "First shot", [each.opening(1) for each in self.entrants]))
            maps.append(Maps("openings", f"First {shots} shots", [each.opening(shots) for each in self.entrants]))
        if self.has_moves and traits.places and self.trial.own_fleets is None:
            maps.append(Maps("ships", "Own ships", [each.ships() for each in self.entrants], "It placed no ship"))
        return maps

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """One for each entrant in Hunt, and none in other games."""
        if self.rules.game != "hunt" or not self.has_moves:
            return []
        results = [entrant.series[0].result for entrant in self.entrants]
        return diagnose_results(results, self._odds_cache, self.diagnosed_games, self.progress, self.share_of_work)

    @cached_property
    def viewer_data(self) -> ViewerData | None:
        if self.rules.is_rangefinder or not self.has_moves:
            return None
        fires, diagnoses = self.rules.traits.fires, self.diagnoses
        viewer_data, chosen = ViewerData(self._odds_cache, is_seeker=not fires), self._duels if fires else self._hides
        for number, entrant in enumerate(self.entrants):
            games = _hunts(diagnoses[number]) if diagnoses else chosen(entrant.series[0])
            viewer_data.add_agent(f"{number + 1}. {entrant.name}", games)
            if self.progress is not None:
                self.progress("Preparing games to watch", number + 1, len(self.entrants))
        return viewer_data if viewer_data.agents else None

    @cached_property
    def _odds_cache(self) -> OddsCache:
        return OddsCache(self.rules.opponent_rules)

    def _duels(self, series: Series) -> Iterator[tuple[GameReview, str]]:
        """The first games, and the first win and the first loss."""
        records, won, turns, faults = series.result.recorded_games(series.side), series.won, series.turns, series.faults
        firsts = np.unique(won[: len(records)], return_index=True)[1].tolist()
        for game in sorted({*range(min(_SHARED_GAMES, len(records))), *firsts}):
            review = review_game(records[game], int(turns[game]), faults.get(game), self._odds_cache)
            rival = shortened(str(series.rival), _LONGEST_NAME) if series.rival != series.name else "itself"
            yield review, f"Game {game}: {'won' if won[game] else 'lost'} against {rival}"

    def _hides(self, series: Series) -> Iterator[tuple[GameReview, str]]:
        """The seeker's hunts for the first fleets, and for those that lasted longest and least."""
        records, turns = series.result.recorded_games(), series.turns
        placed = np.flatnonzero(turns[: len(records)]).tolist()  # a game in which it failed to place has no turns
        remarks: dict[int, list[str]] = {game: [] for game in placed[:_SHARED_GAMES]}
        for pick, word in ((max, "longest"), (min, "shortest")) if placed else ():
            remarks.setdefault(pick(placed, key=turns.item), []).append(f"{word} of {len(placed)}")
        for game, words in remarks.items():
            review = review_game(records[game].hunt(), int(turns[game]), None, self._odds_cache)
            yield review, ", ".join([f"Game {game}: {counted(review.turns, 'turn')}", *words])


def _hunts(diagnosis: Diagnosis) -> Iterator[tuple[GameReview, str]]:
    """The first games, whose fleets every agent is shown on, and then this agent's worst."""
    remarks: dict[GameReview, list[str]] = {review: [] for review in diagnosis.reviews[:_SHARED_GAMES]}
    remarks.setdefault(diagnosis.worst_games(1)[0], []).append(f"longest of {diagnosis.trial.games}")
    if (wasteful := diagnosis.worst_games(1, "given-up")[0]).given_up:
        remarks.setdefault(wasteful, []).append("most wasteful")
    for review, words in remarks.items():
        length = "a fault" if review.fault else counted(review.turns, "turn")
        yield review, ", ".join([f"Game {review.game}: {length}", *words])


def _share_of_fleets(result: Evaluation, other: Evaluation) -> Estimate:
    """On which the first did better. A tie counts as half."""
    metric = result.trial.metric
    ahead = np.sign(metric.sign * (getattr(result, metric.key) - getattr(other, metric.key)))
    return Estimate(*((1 + end) / 2 for end in gap_between_rates(ahead)))


def is_level(rate: Estimate) -> bool:
    """Whether a cell of the matrix cannot be told from even."""
    return rate.low <= 0.5 <= rate.high
