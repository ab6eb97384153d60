"""Our network, or a user's, as an sb3-contrib policy, and a saved agent as a zip that holds one."""

import io
import os
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from battleship_agents.export import network_to_export, new_export
from battleship_agents.importing import LoadOptions
from battleship_agents.loading.resolver import AgentLike
from battleship_agents.parallel.serialization import by_value, homes_of
from battleship_agents.players.neural.agents import UserNetworkAgent
from battleship_agents.players.neural.card import NetworkShape
from battleship_agents.players.neural.designs import Maker, build_network, import_design
from battleship_agents.players.neural.network import draw_actions
from battleship_env import BattleshipEnv, Rules, UserError
from battleship_env.files.writing import write_new


class BattleshipPolicy(MaskableActorCriticPolicy):
    """Use as `MaskablePPO(BattleshipPolicy, env, policy_kwargs={"rules": env.rules})`.

    Args:
        rules: The env's.
        channels: The network's width.
        blocks: Its depth.
        design: One of ours, such as "lattice", or one of your own: its class, "module:Class" or "file.py:Class".
        exported: From `export_sb3`: how the agent drew its moves, which our commands then keep to.
    """

    def __init__(
        self,
        *args: Any,
        rules: Rules,
        channels: int = 32,
        blocks: int = 1,
        design: str | Maker = "lines",
        exported: dict[str, bool] | None = None,
        **kwargs: Any,
    ) -> None:
        self.rules, self._design, self.exported = rules, design, exported
        self.shape = NetworkShape(channels, blocks) if callable(design) else NetworkShape(channels, blocks, design)
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        if self.observation_space.shape != self.rules.observation_shape:
            raise UserError(
                f"these rules give observations {self.rules.observation_shape}, not {self.observation_space.shape}"
            )
        maker = self._design if callable(self._design) else None
        maker = maker if self.shape.is_ours else import_design(self.shape.design, Path.cwd()).maker
        self.network = build_network(self.rules, self.shape, maker)
        vars(self.network).update(self.exported or {})
        options: dict[str, Any] = {"lr": lr_schedule(1)} | self.optimizer_kwargs
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"rules": self.rules, **vars(self.shape), "design": self._design, "exported": self.exported}
        return super()._get_constructor_parameters() | own

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        if obs.is_floating_point() and obs.min() < 0:
            raise UserError("BattleshipPolicy reads the env's own planes: give VecNormalize norm_obs=False")
        masks = self._masks(obs, action_masks)
        log_chances, values = self.network(obs, masks)
        actions = self.network.greedy(obs, masks) if deterministic else draw_actions(log_chances)
        return actions, values, log_chances.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self.network(obs, self._masks(obs, action_masks))
        entropy = -(log_chances.exp() * log_chances).sum(1)
        return values, log_chances.gather(1, actions.long().view(-1, 1))[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self.action_dist.proba_distribution(self.network(obs, self._masks(obs, action_masks))[0])

    def predict_values(self, obs: Any) -> Tensor:
        return self.network(obs, self._masks(obs, None))[1]

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Tensor:
        return self(observation, deterministic, action_masks)[0]

    def _masks(self, observations: Tensor, masks: Any) -> Tensor:
        shape = len(observations), self.rules.action_count
        if masks is None:
            return torch.ones(shape, dtype=torch.bool, device=self.device)
        return torch.as_tensor(masks, dtype=torch.bool, device=self.device).reshape(shape)


def export_sb3(
    agent: AgentLike,
    file: str | os.PathLike[str],
    rules: Rules | None = None,
    *,
    allow_pickle: bool = False,
    allow_code: bool = False,
    **rule_changes: Any,
) -> Path:
    """Write a network as a zip, which `MaskablePPO.load` opens to play or to train further. Returns the file.

    The file's name must end in `.zip`. The other arguments are those of `export_onnx`.
    """
    path = new_export(file, ".zip")
    network = network_to_export(agent, rules, rule_changes, LoadOptions(allow_pickle, allow_code), exact=True)
    design = vars(network.shape) if network.is_ours else {"design": network.maker}
    options = {"rules": network.rules, **design, "exported": {"samples": network.samples, "mirrors": network.mirrors}}
    with torch.random.fork_rng(devices=[]):
        model = MaskablePPO(
            BattleshipPolicy, BattleshipEnv(**network.rules.to_dict()), policy_kwargs=options, device="cpu"
        )
    model.policy.network.load_state_dict(network.state_dict())  # type: ignore[union-attr]
    vars(model)["battleship_env"]["wrappers"] += [network.wrapper] if network.wrapper else []
    with by_value(homes_of(UserNetworkAgent(network))):  # the zip holds the code of a user's network
        model.save(content := io.BytesIO())
    return write_new(path, lambda draft: draft.write_bytes(content.getvalue()))
