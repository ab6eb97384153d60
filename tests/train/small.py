from battleship_agents.importing import LoadOptions
from battleship_train import load_recipe
from battleship_train.training.inputs import load_inputs
from battleship_train.training.learner import Learner

SMALL = {"height": 5, "width": 5, "ships": [3, 2]}


def small(recipe="hunt", rules=None, **overrides):
    sizes = {"envs": 64, "rollout_steps": 8, "minibatch": 128, "steps": 1024, "imitation_steps": 0}
    has_width = not overrides.get("start") and ":" not in overrides.get("design", "")
    sizes |= {"validation_games": 20} | ({"channels": 16} if has_width else {})
    return load_recipe(recipe, **sizes | overrides, rules=SMALL | (rules or {}))


def learner_for(recipe):
    return Learner(recipe, load_inputs(recipe, LoadOptions()))


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def plays_properly(result):
    """An agent that raises plays no illegal action either, as `evaluate` only lists the fault."""
    return result.illegal_actions == 0 and not result.faults


def stop_at(steps, error=KeyboardInterrupt):
    def progress(done, figures):
        if done == steps:
            raise error

    return progress
