"""A small chat model on this machine, measured beside two baselines. It needs `pip install transformers`.

Give a model's name or folder as the argument. The default is a download of 270 MB, and plays badly.
"""

import sys
from collections.abc import Callable

import battleship_agents
from battleship_env import Rules

RULES = Rules(height=4, width=4, ships=(3,))


def load(name: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> Callable[[str], str]:
    from transformers import pipeline

    chat = pipeline("text-generation", name, dtype="float32")  # half precision is slow on most CPUs

    def model(prompt: str) -> str:
        (result,) = chat([{"role": "user", "content": prompt}], max_new_tokens=32, return_full_text=False)
        return result["generated_text"]

    return model


def main(model: Callable[[str], str], games: int = 3) -> battleship_agents.Comparison:
    # One call at a time, as a local model has no waiting to overlap. A server can take many.
    return battleship_agents.compare([model, "random", "salvo-hard"], RULES, games=games, concurrency=1)


if __name__ == "__main__":
    print(main(load(*sys.argv[1:2])))
