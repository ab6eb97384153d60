"""What one side did wrong in an evaluation: illegal actions, failures and bad replies."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from battleship_agents.evaluation.spec import EvaluationSpec
from battleship_agents.printing import counted
from battleship_env.arrays import Array
from battleship_env.text.dialogue import BAD_KINDS, ReplyLog, total_counts

_LISTED = 20  # in a summary; an export has them all
_REASONS_SHOWN = 3


class Fault(NamedTuple):
    """A game in which a policy raised, ran out of time, or answered with something that is not an action."""

    game: int
    seed: int  # for `env.reset`, with the options of `EvaluationSpec.reset_options`
    reason: str


@dataclass(frozen=True, eq=False)
class FaultLog:
    illegal: Array  # masked actions played, by game
    faults: list[Fault] = field(default_factory=list)
    replies: dict[int, ReplyLog] = field(default_factory=dict)  # by game, for a text function

    def figures(self, spec: EvaluationSpec) -> dict[str, Any]:
        """Seeds are text, as JavaScript would round them."""
        illegal_games = np.flatnonzero(self.illegal)
        return {
            "illegal_actions": int(self.illegal.sum()),
            "games_with_illegal_actions": len(illegal_games),
            "illegal_games": [
                {"game": game, "seed": str(spec.seeds[game]), "actions": int(self.illegal[game])}
                for game in illegal_games[:_LISTED].tolist()
            ],
            "games_with_faults": len(self.faults),
            "faults": [fault._asdict() | {"seed": str(fault.seed)} for fault in self.faults[:_LISTED]],
            **({"replies": total_counts(self.replies.values())} if self.replies else {}),
        }

    def illegal_notes(self, who: str, spec: EvaluationSpec) -> list[str]:
        if not self.illegal.any() or not spec.metric.tells_illegal_play:
            return []
        first = spec.game_text(int(np.flatnonzero(self.illegal)[0]))
        return [f"{who} played {counted(int(self.illegal.sum()), 'illegal action')}, the first in {first}."]

    def fault_notes(self, who: str, spec: EvaluationSpec, penalty: str) -> list[str]:
        """With the first game for each of a few reasons."""
        firsts = sorted({fault.reason: fault for fault in reversed(self.faults)}.values())[:_REASONS_SHOWN]
        examples = [f"  {spec.game_text(fault.game)}: {fault.reason}" for fault in firsts]
        return examples and [f"{who} failed in {len(self.faults):,} of {spec.games:,} games, {penalty}:", *examples]


def reply_notes(who: str, logs: Collection[ReplyLog], of_random_moves: str) -> list[str]:
    """For a text function: how many replies were bad, and the first of each kind."""
    if not logs:
        return []
    counts = total_counts(logs)
    bad = ", ".join(f"{counts[kind]:,} {kind}" for kind in BAD_KINDS)
    note = f"{who} gave {counts['replies']:,} replies: {bad}."
    if random_moves := counts["random_moves"]:
        share = random_moves / (random_moves + counts["replies"] - sum(counts[kind] for kind in BAD_KINDS))
        note += f" Its retries ran out in {share:.0%} of its moves. Random ones were played, {of_random_moves}."
    firsts = (next((log.examples[kind] for log in logs if kind in log.examples), None) for kind in BAD_KINDS)
    return [note, *(f"  {first.kind}, as {first.reason}: {first.ending!r}" for first in firsts if first)]
