"""Games as conversations, for the tools that test and train language models."""

from typing import Any

from battleship_env.checks import require_extra


def inspect_task(games: int = 20, seed: int = 0, **options: Any) -> Any:
    """An Inspect `Task`, with one conversation for each evaluation game. No move is ever made for the model.

    Args:
        games: How many to play.
        seed: Which set of evaluation fleets.
        **options: Any fields of `Rules`, and the keywords below.

    Keyword Args:
        retries (int): How many more replies a move may take after a bad one. The default is 5. Then the game is given
            up, and counts as lost at the turn limit.
        board (bool): Whether to draw the board after every move, rather than only tell what the move found.
    """
    require_extra("inspect", "an Inspect task")
    from battleship_agents.language.inspect_ai import battleship

    return battleship(games, seed, **options)
