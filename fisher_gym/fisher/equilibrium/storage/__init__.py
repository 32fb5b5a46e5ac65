"""Linear markets that meet in stages, and store their goods from one stage to the next."""

from fisher_gym.fisher.equilibrium.storage.interior import welfare_with_storage

__all__ = ["welfare_with_storage"]
