"""Policies for `ElectricityMarket-v0`, a file each.

The slides give only the three rates. `varying-costs` and its constants, the three scores, and
bisection for fixed demand follow the authors' notebooks (`azizanlab/online-equilibrium-pricing` on
GitHub), which belong to a later version of the paper. The squaring search, holding the top of the
interval, and aiming at a band's middle are our choices.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
