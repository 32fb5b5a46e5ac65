"""Learned pricing: training, saved agents, and the agents that ship with the package."""

from importlib.util import find_spec

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, as does torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_NEED_TRAIN_EXTRA = ("NativeVecEnv", "SharedPolicy", "make_model")
if find_spec("stable_baselines3") is None:  # or help() and `import *` would need the extra
    __all__ = [name for name in __all__ if name not in _NEED_TRAIN_EXTRA]
    __dir__ = __all__.copy
