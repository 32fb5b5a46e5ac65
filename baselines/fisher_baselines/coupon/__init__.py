"""Policies for `CouponBudget-v0`, a file each.

The slides give the program and the allocation rule of "Spending Money Wisely", and name control and
online linear programming as ways to set `α`. They state no rate. The form and the gains of the
controller are ours.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
