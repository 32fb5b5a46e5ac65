"""Policies for `BanditKnapsack-v0`, a file each.

`two-phase` comes from the slides and the abstract of "The Symmetry between Arms and Knapsacks", and
has not been checked against the paper's text. The two tests of its first phase and the confidence
radius are our choices. If the optimum is not unique, that phase never ends, and regret is linear
while it lasts.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
