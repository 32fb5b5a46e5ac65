"""Learned pricing: training, saved agents, and the agents that ship with the package."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, as does torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
