"""`search-duel`: `search` with the rest of the rules. It pings by rollouts, and dodges."""

from functools import lru_cache
from typing import Any

import numpy as np

from battleship_agents.players.odds.moved import MovedCounter, has_moved
from battleship_agents.players.search.agent import SearchAgent
from battleship_env import AGENT, NOBODY, OPPONENT, WATER, GameBatch
from battleship_env.actions import PING, actions_of
from battleship_env.agent import built_in
from battleship_env.arrays import Array, boxed
from battleship_env.engine.reposition import paint_ship
from battleship_env.engine.sample_fleet import put_ship
from battleship_env.engine.state import Games
from battleship_env.engine.turns import play
from battleship_env.geometry import geometry_of
from battleship_env.jit import Record, fill, kernel
from battleship_env.jit.simd import copy
from battleship_env.observations import by_plane
from battleship_env.salvo_ai.player import SalvoAI, choose
from battleship_env.salvo_ai.scratch import make_scratch
from battleship_env.salvo_ai.shot_choice import offer_pings

_PINGS, _SHOTS = 12, 2  # tried in each position
_ROUNDS = (48, 96, 192, 384)  # layouts; after each round, the worse half of the moves is dropped
_HEAD_START = 0.02  # turns by which a move must seem to beat SalvoAI's, as the best of many is partly the luckiest
_REMEMBERED = 4096
_OWN_SIDE = ("own_", "enemy_shots", "enemy_scan", "enemy_pings_left")


@built_in
class DuelSearchAgent(SearchAgent):
    """Where it may ping, it plays each likely move on sampled layouts, and has `salvo-hard` finish those games."""

    name = "search-duel"
    _unpickled = (*SearchAgent._unpickled, "_moved", "_trial", "_rolled_out")

    def _make_memory(self) -> None:
        super()._make_memory()
        self._moved, self._trial = MovedCounter(self.rules), GameBatch(self.rules)
        self._hard, self._finisher = SalvoAI(self.rules), boxed(make_scratch(dodges=False))
        self._rolled_out = lru_cache(_REMEMBERED)(self._best_by_rollouts)
        self._attacking = np.array([not name.startswith(_OWN_SIDE) for name in self.rules.planes])[:, None]

    def _choose(self, views: Array, masks: Array, seeds: Array, actions: Array) -> None:
        rules, attacks = self.rules, self.rules.actions.first_move
        self._hard._choose(views, self._saving_the_move(masks), seeds, actions)
        shots = []
        for row in np.flatnonzero(actions < min(attacks, rules.actions.first_place)).tolist():
            view, mask, action = views[row], masks[row], actions[row]
            if self.is_sure_hit(view, action):
                continue
            if rules.sonar and not rules.has_volleys and mask[rules.cells : attacks].any():
                allowed = mask & (np.arange(len(mask)) < attacks)
                actions[row] = self._rolled_out((view * self._attacking).tobytes(), allowed.tobytes())
            elif action < rules.cells and rules.sonar and has_moved(rules, view):
                actions[row] = np.where(mask[: rules.cells], self._moved.odds(view), -1).argmax()
            elif action < rules.cells:
                shots.append(row)
        searched = actions[shots]
        super()._choose(views[shots], masks[shots], seeds[shots], searched)
        actions[shots] = searched

    def is_sure_hit(self, view: Array, action: int) -> bool:
        rules = self.rules
        return bool(rules.sonar and action < rules.cells and view[rules.planes.index("sonar_ship"), action])

    def _saving_the_move(self, masks: Array) -> Array:
        """SalvoAI moves the first ship that is threatened, but the move is worth most to the one hardest to find."""
        if not self.rules.reposition:
            return masks
        masks, lengths = masks.copy(), np.array(self.rules.ships)
        moves = masks[:, self.rules.actions.first_move :].reshape(len(masks), len(lengths), 2 * self.rules.cells)
        shortest = np.where(moves.any(2), lengths, lengths.max()).min(1)
        moves[lengths > shortest[:, None]] = False
        return masks

    def _best_by_rollouts(self, seen: bytes, allowed: bytes) -> int:
        """Sequential halving. It depends on the position alone, so no move depends on what is remembered."""
        view = np.frombuffer(seen, np.uint8).reshape(len(self.rules.planes), -1).copy()
        mask, layouts = np.frombuffer(allowed, np.bool_).copy(), self.layouts(view, sum(_ROUNDS))
        moves = self.candidates(view, mask, layouts)
        totals, own = np.zeros(len(moves)), moves[0]
        for part in np.split(layouts, np.cumsum(_ROUNDS)[:-1]):
            totals += (self.turns_after(view, mask, moves, part) - _HEAD_START * (moves == own)[:, None]).sum(1)
            kept = np.argsort(totals, kind="stable")[: (len(moves) + 1) // 2]
            moves, totals = moves[kept], totals[kept]
        return int(moves[0])

    def layouts(self, view: Array, count: int) -> Array:
        """Samples as place numbers, in no order."""
        rng = np.random.default_rng(0)
        if has_moved(self.rules, view):
            return self._moved.layouts(view, count, rng)
        return self._counter.sample(view, count, rng)[0]

    def candidates(self, view: Array, mask: Array, layouts: Array) -> Array:
        """SalvoAI's move first, and then its next best pings and the likeliest shots."""
        rules, scores = self.rules, np.empty(self.rules.cells)
        own = _score_pings(self._counter.spec, self._finisher, view, mask, scores)
        pings = [cell for cell in np.argsort(-scores, kind="stable")[:_PINGS].tolist() if scores[cell] > 0]
        hits = geometry_of(rules).covered(layouts).sum(0) * mask[: rules.cells]
        shots = [cell for cell in np.argsort(-hits, kind="stable")[:_SHOTS].tolist() if hits[cell] > len(layouts) / 4]
        return np.array(list(dict.fromkeys([own, *(rules.cells + cell for cell in pings), *shots])))

    def turns_after(self, view: Array, mask: Array, moves: Array, layouts: Array) -> Array:
        """`(moves, layouts)`: the turns that sinking the fleet takes from here, if SalvoAI plays on after the move."""
        turns, planes = np.empty((len(moves), len(layouts))), by_plane(self.rules.planes, view)
        pings = int(planes["pings_left"].sum()) if "pings_left" in planes else self.rules.turn_limit
        position = view, mask, pings
        _roll_out(self._counter.spec, self._finisher, tuple(self._trial.games), position, moves, layouts, turns)
        return turns


@kernel
def _score_pings(boxed_spec: Array, boxed_scratch: Array, view: Array, mask: Array, scores: Array) -> int:
    """As SalvoAI does. Returns its move."""
    spec, scratch = boxed_spec[0], boxed_scratch[0]
    action = choose(spec, scratch, view, mask, np.uint64(0))
    offer_pings(spec, scratch, mask[actions_of(spec, PING)])
    for cell in range(spec.cells):
        scores[cell] = scratch.scores[cell]
    return action


@kernel
def _roll_out(
    boxed_spec: Array, boxed_scratch: Array, arrays: Any, position: Any, moves: Array, layouts: Array, turns: Array
) -> None:
    """In a game of the agent's own making, in which the enemy never has a turn."""
    spec, scratch, games = boxed_spec[0], boxed_scratch[0], Games(*arrays)
    status, player, view, mask = games.status[0], games.players[0, AGENT], games.views[0, AGENT], games.masks[0, AGENT]
    for layout in range(len(layouts)):
        for move in range(moves.size):
            copy(position[0], view)
            copy(position[1], mask)
            _lay_fleet(spec, games.fleets[0, OPPONENT], games.boards[0, OPPONENT], view[spec.hit], layouts[layout])
            status.winner, player.turns, player.pings_left, action = NOBODY, 0, position[2], moves[move]
            while games.fleets[0, OPPONENT].afloat and player.turns < spec.turn_limit:
                status.to_move = AGENT
                play(spec, games, 0, action)
                action = choose(spec, scratch, view, mask, np.uint64(layout))
            turns[move, layout] = player.turns


@kernel
def _lay_fleet(spec: Record, fleet: Record, board: Array, hits: Array, places: Array) -> None:
    fill(board, WATER)
    for ship in range(spec.ship_count):
        put_ship(spec, fleet, ship, places[ship])
        paint_ship(spec, fleet, ship, board, ship)
        fleet.unhit[ship] = 0
    fleet.afloat = 0
    for cell in range(spec.cells):
        if board[cell] != WATER and not hits[cell]:
            fleet.afloat += fleet.unhit[board[cell]] == 0
            fleet.unhit[board[cell]] += 1
