"""The batched simulator under every env and under the evaluation loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.limits import MAX_CELLS, MAX_ENVS, count
from fisher_gym.core.streams import episode_keys, seed_word, split_number

REFUSED = -1
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Simulator(ABC):
    """A batch of episodes, one to a row. Each row has its own clock and never resets by itself.

    Attributes:
        problem: The `Problem` that made it, whose observation space and frame give its shapes.
        observation: The live observations. The last column counts the steps taken.
        done: Which rows have finished, or have yet to start. A step leaves them alone.
        keys: The key of each row's episode, from which all its randomness comes.
        frame: The last step's results, in a fresh array: the reward, then the problem's `fields`.
    """

    def __init__(self, problem: Any, batch: int, split: str) -> None:
        batch = count("num_envs", batch, min(MAX_ENVS, MAX_CELLS // problem.frame_width))
        self.problem = problem
        self.observation = np.zeros((batch, problem.observation_space.shape[0]))
        self.frame = np.zeros((batch, problem.frame_width))
        self.done = np.ones(batch, np.bool_)
        self.keys = np.zeros(batch, np.uint64)
        self._split = split_number(split)
        self._seeds = np.random.default_rng().integers(1 << 64, size=batch, dtype=np.uint64)
        self._episodes = np.full(batch, -1)
        self._frame_shape = self.frame.shape

    def seed(self, rows: Ints, seeds: Sequence[int | None]) -> None:
        """Rewind rows to before the first episode of their seeds. `None` leaves a row as it is."""
        words = [seed_word(seed) for seed in seeds if seed is not None]
        rows = rows[[seed is not None for seed in seeds]]
        self._seeds[rows] = np.array(words, np.uint64)
        self._episodes[rows] = -1

    def reset(self, rows: Ints, episodes: Ints | int | None = None) -> None:
        """Start the given episodes in these rows, or by default each row's next one."""
        self._episodes[rows] = self._episodes[rows] + 1 if episodes is None else episodes
        self.keys[rows] = episode_keys(self._split, self._seeds[rows], self._episodes[rows])
        self.done[rows] = False
        self._start(rows)

    def step(self, actions: Floats) -> int:
        """Step the unfinished rows, given a row of actions each, and return how many ended."""
        frame = np.empty(self._frame_shape)
        ended = self._advance(actions, frame)
        if ended == REFUSED:
            raise ValueError(f"{self._refusal(actions)} The episode is as it was.")
        self.frame = frame
        return ended

    def closing(self) -> Mapping[str, Floats]:
        """Return what `Problem.scores` needs of each episode, other than sums over its steps."""
        return {}

    @abstractmethod
    def _start(self, rows: Ints) -> None:
        """Put these rows, whose keys are set, in their first state."""

    @abstractmethod
    def _advance(self, actions: Floats, frame: Floats) -> int:
        """Step the unfinished rows, set `done`, fill all of `frame` and return how many ended.

        A finished row's frame is zero. On a bad action, change nothing and return `REFUSED`.
        """

    def _refusal(self, actions: Floats) -> str:
        row, j = np.argwhere(~np.isfinite(actions) & ~self.done[:, None])[0]
        where = f" in episode {row} of the batch" if len(actions) > 1 else ""
        return (
            f"Entry {j} of the action{where} is {actions[row, j]}. "
            "Prices must be finite, with no NaN or infinity."
        )


def checked_actions(actions: Any, shape: tuple[int, ...]) -> Floats:
    """Return users' actions as the array that kernels take, if they have the given shape."""
    dtype = actions.dtype if type(actions) is np.ndarray else None
    if dtype is _FLOAT32:
        actions = actions.astype(_FLOAT64, "C")
    elif not (dtype is _FLOAT64 and actions.flags.carray):
        actions = floats("The action", actions)
    if actions.shape != shape:
        raise ValueError(
            f"The action has shape {actions.shape}, but it must have shape {shape}, "
            "as the action space does."
        )
    return actions


def episode_option(options: dict[str, Any] | None) -> int | None:
    """Return the episode that the options of `reset` ask for, if any."""
    episode = options.get("episode") if options else None
    return None if episode is None else count("options['episode']", episode, 1 << 62, least=0)


@lean_kernel
def all_finite(actions: Floats, done: Bools) -> bool:
    """Return whether the actions of all unfinished rows are finite."""
    flat = actions.flat
    bad = 0
    for i in range(actions.size):  # one flat pass vectorises
        bad += not abs(flat[i]) < np.inf
    if bad:
        for row in range(len(actions)):
            for j in range(actions.shape[1]):
                if not (done[row] or abs(actions[row, j]) < np.inf):
                    return False
    return True
