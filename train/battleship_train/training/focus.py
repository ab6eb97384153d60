"""A rollout buffer that hands PPO the steps that have most to teach."""

from collections.abc import Generator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

# Keep a step that seems to teach nothing from getting a huge weight on the rare occasion that it is drawn.
_LEAST_DOUBT, _LEAST_NEED = 0.01, 0.05
_FIELDS = ("observations", "actions", "values", "log_probs", "advantages", "returns", "action_masks")


class FocusedBuffer(MaskableRolloutBuffer):
    """Draws a share of the steps in proportion to the size of their gradients, and weights them back.

    A step teaches little if its advantage is small or its action was all but certain, and costs as much as any other.
    The advantages come out normalised, so PPO must not normalise them again.
    """

    def __init__(self, *args: Any, share: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._share = share

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples, None, None]:  # type: ignore[override]
        if not self.generator_ready:
            self._weigh()
        batch_size = batch_size or len(self._running_need)
        batches = max(round(self._share * len(self._running_need) / batch_size), 1)
        marks = (np.arange(batches * batch_size) + np.random.random()) / (batches * batch_size)  # noqa: NPY002 (as SB3)
        drawn = np.searchsorted(self._running_need, marks * self._running_need[-1])
        for rows in np.random.permutation(drawn).reshape(batches, -1):  # noqa: NPY002
            yield self._get_samples(rows)

    def _weigh(self) -> None:
        for name in _FIELDS:
            setattr(self, name, self.swap_and_flatten(getattr(self, name)))
        advantages = (self.advantages - self.advantages.mean()) / (self.advantages.std() + 1e-8)
        need = (np.abs(advantages) + _LEAST_NEED) * np.sqrt(1 + _LEAST_DOUBT - np.exp(self.log_probs))
        self.advantages = advantages * need.mean() / need
        self._running_need = need.cumsum(dtype=np.float64)
        self.generator_ready = True
