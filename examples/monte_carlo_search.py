"""Monte Carlo search in Hunt: try each likely shot on many games that fit what has been seen, and play them out."""

import gymnasium as gym
import numpy as np

from battleship_agents import compare, make_agent, sample_states
from battleship_env import Rules

SAMPLES, CANDIDATES, ROLLOUTS = 200, 3, 24
MARGIN = 0.15  # only shots whose chance of a hit is this close to the best are tried


class MonteCarloSearch:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.rng = rules, np.random.default_rng(0)
        self.envs = gym.make_vec("Battleship/Hunt-v0", CANDIDATES * ROLLOUTS, **rules.to_dict())
        self.rollout_policy = make_agent("salvo-hard", rules, seed=0)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return np.array([self.choose(*seen) for seen in zip(observations, masks, strict=True)])

    def choose(self, observation: np.ndarray, mask: np.ndarray) -> int:
        states = sample_states(self.rules, observation, SAMPLES, seed=int(self.rng.integers(2**32)))
        chances = np.mean([state.hidden_board.ravel() >= 0 for state in states], axis=0) * mask
        shots = np.argsort(-chances)[:CANDIDATES]
        shots[chances[shots] < chances[shots[0]] * (1 - MARGIN)] = shots[0]
        if (shots == shots[0]).all():
            return int(shots[0])
        return int(shots[self.mean_returns(states[:ROLLOUTS], shots).argmax()])

    def mean_returns(self, states: list, shots: np.ndarray) -> np.ndarray:
        """Every shot is tried on the same states, so that luck cancels out."""
        self.envs.unwrapped.set_states(states * CANDIDATES)  # type: ignore[attr-defined]
        actions = np.repeat(shots, ROLLOUTS)
        returns, playing = np.zeros(len(actions)), np.ones(len(actions), bool)
        while playing.any():
            observations, rewards, terminated, truncated, info = self.envs.step(actions)
            returns += rewards * playing
            playing &= ~(terminated | truncated)
            actions = self.rollout_policy.act(observations, info["action_mask"].astype(bool))
        return returns.reshape(CANDIDATES, ROLLOUTS).mean(axis=1)


def main(games: int = 100) -> float:
    """Returns the shots that the search saves on `parity`."""
    ranking = compare({"search": MonteCarloSearch, "parity": "parity"}, games=games, move_timeout=0)
    print(ranking)
    return ranking["parity"].behind(ranking["search"]).value


if __name__ == "__main__":
    main()
