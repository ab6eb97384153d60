"""A best reply in the duel or in Salvo, which is trained."""

from contextlib import suppress
from pathlib import Path

from battleship_agents.evaluation.players import Pairing, Player, make_player
from battleship_agents.evaluation.runner import RunOptions, measure
from battleship_agents.exploitability.attack import unreported
from battleship_agents.exploitability.reply import Reply, against
from battleship_env import Rules, UserError
from battleship_train.recipe import load_recipe
from battleship_train.training.provenance import prepare
from battleship_train.training.run import train_with

_STARTS = "ppo", "ppo/duel"
_TRIAL_GAMES = 1000


def trained_reply(
    agent: str, player: Player, rules: Rules, budget: int, seed: int, run: RunOptions, folder: Path
) -> Reply:
    """It starts from the shipped network that does best against the `agent`, or if none fits, by imitation."""
    steps, trial = budget * rules.cells // 3, min(budget, _TRIAL_GAMES)  # a duel takes about that many steps
    starts = {}
    for name in _STARTS:
        with suppress(UserError):
            starts[name] = make_player(name, rules, run.loading)
    spec = unreported(rules, trial, seed, 0)
    start = max(starts, key=lambda name: measure(Pairing(spec, player, starts[name]), run).lost.mean(), default=None)
    settings = {"start": start, "warm_up": steps // 8} if start else {"imitation_steps": steps // 2}
    settings |= {"rules": rules, "opponent": agent, "seed": seed, "steps": steps, "validation_games": trial}
    recipe = load_recipe("fine-tune-duel" if start else "duel", **settings)
    new = prepare(recipe, folder, run.loading)
    train_with(new, folder, lambda done, _: run.show_progress("Training a reply", done, recipe.total_steps))
    return Reply(budget, against(player, make_player(folder, rules, run.loading).agent, rules, seed, run))
