"""Policies for `OnlineLP-v0`, a file each.

The schedule of `dynamic` is on the slides. Its margin and that of `one-time` are not: they follow
the open implementation in `lzt68/Online-Learning-Implementation` on GitHub, and have not been
checked against the paper. The default `ε`, the rule for ties, and the constants of `resolve` and
`dual-gradient` are ours.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
