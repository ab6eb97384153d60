"""The envs in which the caller moves for both players."""

from typing import TYPE_CHECKING, Any

from battleship_env.checks import require_extra
from battleship_env.rules import Rules
from battleship_env.two_player.vector import TwoPlayerVectorEnv

if TYPE_CHECKING:
    from pettingzoo import AECEnv

__all__ = ["env", "vector_env"]


def env(**options: Any) -> "AECEnv":
    """The duel as `pettingzoo.make` gives it. `options` are those of `BattleshipEnv`, except for `opponent`.

    `own_fleets` hides player_0's fleet, and `fleets` player_1's.
    """
    require_extra("pettingzoo", "the two-player env")
    from battleship_env.two_player.aec import OrderEnforcing, TwoPlayerEnv

    return OrderEnforcing(TwoPlayerEnv(**_for_a_duel(options)))


def vector_env(num_envs: int, **options: Any) -> TwoPlayerVectorEnv:
    """Many duels as a Gymnasium vector env. Each step plays one action for the player to move in each game.

    `info["player"]` says who that is, 0 or 1, and the observations and masks are that player's. Rewards are
    `(num_envs, 2)`. When a game ends, `info` has both players' `turns` and the `winner`, or -1 if there is none.

    Args:
        num_envs: The number of games.
        **options: Those of `env`, and `autoreset_mode` and `max_episode_steps` as in `BattleshipVectorEnv`.
    """
    return TwoPlayerVectorEnv(num_envs, **_for_a_duel(options))


def _for_a_duel(options: dict[str, Any]) -> dict[str, Any]:
    options = {"game": "duel"} | options
    Rules(game=options["game"]).require_duel("two players need")
    return options
