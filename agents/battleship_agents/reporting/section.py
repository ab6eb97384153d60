"""What a report says of one game. The slow parts are worked out when first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from battleship_agents.comparison.groups import RunGroup
from battleship_agents.comparison.ranking import Ranking
from battleship_agents.comparison.ratings import RoundRobin
from battleship_agents.diagnosis import diagnose_results
from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.diagnosis.review import GameReview, review_game
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import Progress
from battleship_agents.players.odds.cache import OddsCache
from battleship_agents.printing import counted, shortened
from battleship_agents.reporting.viewer import ViewerData
from battleship_agents.statistics import Estimate, Metric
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


class Entrant:
    """One agent's games, whether it met one opponent or each of the others."""

    def __init__(self, name: str, results: list[Evaluation]) -> None:
        self.name, self.results, self._rules = name, results, results[0].spec.rules
        self.games = sum(each.spec.games for each in results)
        finished = np.concatenate([_finished(each) for each in results])
        self.turns = np.concatenate([each.turns for each in results])[finished]
        self.won = np.concatenate([each.won for each in results])[finished] | (not self._rules.is_duel)

    @cached_property
    def shots(self) -> list[list[int]]:
        """The cells fired at in each recorded game."""
        return [game.shots(self._rules) for result in self.results for game in result.recorded_games()]

    def histograms(self, edges: list[float]) -> list[Array]:
        """Of the turns in all its finished games, and in those that it won."""
        return [np.histogram(turns, edges)[0] for turns in (self.turns, self.turns[self.won])]

    def opening(self, shots: int) -> Array:
        """`(height, width)`: the share of games in which each cell is among the first shots."""
        cells = np.array([cell for game in self.shots for cell in game[:shots]], np.int64)
        return self._shares(np.bincount(cells, minlength=self._rules.cells), len(self.shots))

    def ships(self) -> Array:
        """`(height, width)`: the share of recorded games in which it placed a ship on each cell."""
        boards = [both[result.side] for result in self.results for both in result.recording.ships]
        return self._shares(sum(boards, np.zeros(self._rules.cells)), len(boards))

    def _shares(self, counts: Array, games: int) -> Array:
        return counts.reshape(self._rules.height, self._rules.width) / max(games, 1)


def _faults(result: Evaluation) -> dict[int, str]:
    """Either side's, by game."""
    return {fault.game: fault.reason for fault in result.opponent_log.faults + result.faults}


def _finished(result: Evaluation) -> Array:
    """By game: whether it ended with a sinking, rather than at a fault or the turn limit."""
    finished = result.won | result.lost
    finished[list(_faults(result))] = False
    return finished


@dataclass(eq=False)
class Section:
    ranking: Ranking
    diagnosed_games: int | None = None
    progress: Progress | None = None
    share_of_work: float = 1

    def __post_init__(self) -> None:
        self.spec, self.rules, self.scores = self.ranking.spec, self.ranking.spec.rules, self.ranking.scores
        self.is_round_robin = isinstance(self.ranking, RoundRobin)
        self.hider_notes = hider_notes(self.ranking)
        self.entrants = [Entrant(name, self.ranking.games_of(name)) for name in self.ranking.agents[:MOST_SHOWN]]
        self.attacks = [self.ranking.attacks[entrant.name] for entrant in self.entrants if self.ranking.attacks]
        self.head_to_head = self.ranking.round_robin if self.ranking.needs_round_robin else self.ranking

    @property
    def notes(self) -> list[str]:
        """Under the leaderboard: what would settle the ties at the top, who misbehaved, and who was left out."""
        ties, robin = self.ranking.tie_notes(_TIES_EXPLAINED), self.ranking.round_robin
        return ties + self.ranking.notes() + (robin.play_notes() if robin else [])

    @property
    def has_moves(self) -> bool:
        """Results that were read from an export have none."""
        return all(entrant.shots for entrant in self.entrants)

    @cached_property
    def ties(self) -> list[dict[str, list[int]]]:
        """For each place, the others that it is level with, by whether it "wins" or "loses" their duels, or "neither".

        Below those shown, only neighbours count.
        """
        agents = self.ranking.agents
        ties: list[dict[str, list[int]]] = [{} for _ in agents]
        for place in range(1, len(ties)):
            for above in range(place) if place < MOST_SHOWN else [place - 1]:
                verdict = self.ranking.versus(agents[above], agents[place])
                for one, other in () if verdict.told_apart else ((place, above), (above, place)):
                    duels = {None: "neither", agents[one]: "wins"}.get(verdict.duel_winner, "loses")
                    ties[one].setdefault(duels, []).append(other)
        return ties

    @cached_property
    def curves(self) -> dict[Metric, list[RunGroup]]:
        """The recipes that have learning curves, by what those measure."""
        curves: dict[Metric, list[RunGroup]] = {}
        for group in self.ranking.groups[:MOST_SHOWN]:
            if group.curve:
                curves.setdefault(group.curve_metric, []).append(group)
        return curves

    @cached_property
    def matrix(self) -> Matrix | None:
        """None for one agent, and for a duel without a round robin."""
        if (ranking := self.head_to_head) is None:
            return None
        names = {place: each.name for place, each in enumerate(self.entrants, 1) if each.name in ranking.scores}
        agents = list(names.values())
        rates = [[None if row == column else ranking.win_rate(row, column) for column in agents] for row in agents]
        return Matrix(list(names), agents, rates) if len(names) > 1 else None

    @cached_property
    def turn_edges(self) -> list[float]:
        """Of the bars in which all agents' games are counted. Each bar takes a whole number of turns."""
        turns = np.concatenate([entrant.turns for entrant in self.entrants])
        low, high = (int(turns.min()), int(turns.max())) if turns.size else (1, 1)
        step = (high - low) // _MOST_BARS + 1
        return [edge - 0.5 for edge in range(low, high + step + 1, step)]

    @property
    def attack_range(self) -> tuple[float, float]:
        """Of the turns on every attack's chart."""
        ends = [end for attack in self.attacks for end in attack.chart_range()]
        return min(ends), max(ends)

    @cached_property
    def maps(self) -> list[Maps]:
        """Where the agents fire first, and where they place their ships."""
        maps, traits = [], self.rules.traits
        shots = 2 if self.rules.is_rangefinder else min(max(self.rules.cells // 10, 2), 10)  # that make an opening
        if self.has_moves and traits.fires:
            maps.append(Maps("first-shots", "First shot", [each.opening(1) for each in self.entrants]))
            maps.append(Maps("openings", f"First {shots} shots", [each.opening(shots) for each in self.entrants]))
        if self.has_moves and traits.places and self.spec.own_fleets is None:
            maps.append(Maps("ships", "Own ships", [each.ships() for each in self.entrants], "It placed no ship"))
        return maps

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """One for each entrant in Hunt, and none in other games."""
        if not is_diagnosed(self.rules.game) or not self.has_moves:
            return []
        results = [entrant.results[0] for entrant in self.entrants]
        return diagnose_results(results, self._odds_cache, self.diagnosed_games, self.progress, self.share_of_work)

    @cached_property
    def viewer_data(self) -> ViewerData | None:
        if self.rules.is_rangefinder or not self.has_moves:
            return None
        viewer_data = ViewerData(self._odds_cache, is_seeker=not self.rules.traits.fires)
        chosen = self._duels if self.rules.traits.fires else self._hides
        for number, entrant in enumerate(self.entrants):
            games = _hunts(self.diagnoses[number]) if self.diagnoses else chosen(entrant)
            viewer_data.add_agent(f"{number + 1}. {entrant.name}", games)
            if self.progress is not None:
                self.progress("Preparing games to watch", number + 1, len(self.entrants))
        return viewer_data if viewer_data.agents else None

    @cached_property
    def _odds_cache(self) -> OddsCache:
        return OddsCache(self.rules.opponent_rules)

    def _duels(self, entrant: Entrant) -> Iterator[tuple[GameReview, str]]:
        """The first games against its strongest rival, and its first win and loss, from the strongest rival down."""
        records = {result: result.recorded_games() for result in entrant.results}
        games = [(result, game) for result in records for game in range(len(records[result]))]
        firsts = np.unique([result.won[game] for result, game in games], return_index=True)[1].tolist()
        for result, game in (games[each] for each in sorted({*range(min(_SHARED_GAMES, len(games))), *firsts})):
            fault, replies, name = _faults(result).get(game), result.log.replies.get(game), str(result.spec.opponent)
            review = review_game(records[result][game], int(result.turns[game]), fault, self._odds_cache, replies)
            outcome = "won" if result.won[game] else "lost" if result.lost[game] else "drawn"
            rival = "itself" if name == result.agent else shortened(name, _LONGEST_NAME)
            yield review, f"Game {game}: {outcome} against {rival}"

    def _hides(self, entrant: Entrant) -> Iterator[tuple[GameReview, str]]:
        """The seeker's hunts for the first fleets, and for those that lasted longest and least."""
        records, turns = entrant.results[0].recorded_games(), entrant.results[0].turns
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
    remarks.setdefault(diagnosis.worst_games(1)[0], []).append(f"longest of {diagnosis.spec.games}")
    if (wasteful := diagnosis.worst_games(1, "given-up")[0]).given_up:
        remarks.setdefault(wasteful, []).append("most wasteful")
    for review, words in remarks.items():
        length = "a fault" if review.fault else counted(review.turns, "turn")
        yield review, ", ".join([f"Game {review.game}: {length}", *words])


def is_diagnosed(game: str) -> bool:
    return game == "hunt"


def curve_range(groups: list[RunGroup]) -> tuple[float, float]:
    """Of a chart's scores. The widest bands may run off it, rather than flatten every curve."""
    values, lows, highs = np.transpose([point for group in groups for point in group.curve.values()])
    room = max(np.ptp(values) / 8, np.median(np.nan_to_num(highs - lows, posinf=0)) / 2) or 1
    return max(lows.min(), values.min() - room) - room / 8, min(highs.max(), values.max() + room) + room / 8


def hider_notes(ranking: Ranking) -> list[str]:
    whose = {"fleets": "The fleets fired at", "own_fleets": "The agent's own fleets"}
    whose = {"fleets": "Both sides' fleets"} if isinstance(ranking, RoundRobin) else whose
    names = ranking.spec.hider_names
    return [f"{whose[side]} come from the hider “{name}”." for side, name in names.items() if side in whose]
