"""Objects whose arrays nobody can edit in place, so that no policy changes another's market."""

from typing import Any

import numpy as np


class ReadOnly:
    """A base class that makes every array attribute read-only, in copies and pickles too.

    Numba compiles a kernel again for a read-only array. So hand a kernel's argument either always
    one of these arrays or always a copy.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, read_only(value) if isinstance(value, np.ndarray) else value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():  # pickle and deepcopy forget the flag
            setattr(self, name, value)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view of an array that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view
