"""Train a language model with TRL's GRPO to sink one ship. It needs the `trl` extra, and in practice a GPU.

Give a model's name or folder as the argument. Its chat template must have tool calls, as Qwen3's has.
"""

import os
import sys
from typing import Any

import battleship_agents


def train(model: Any, tokenizer: Any = None, **settings: Any) -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # or else TRL reports each run
    from trl import GRPOConfig, GRPOTrainer

    defaults = {"output_dir": "runs/grpo", "max_steps": 200, "max_completion_length": 1024, "logging_steps": 1}
    trainer = GRPOTrainer(
        model,
        args=GRPOConfig(report_to="none", chat_template_kwargs={"enable_thinking": False}, **defaults | settings),
        processing_class=tokenizer,
        environment_factory=battleship_agents.trl_environment(height=4, width=4, ships=(3,), odds_reward=0.5),
    )
    trainer.train()
    return trainer


if __name__ == "__main__":
    train(sys.argv[1])
