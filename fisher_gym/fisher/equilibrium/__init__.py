"""Certified equilibria of Fisher markets: of one market, of many, and of one that moves."""

from fisher_gym.fisher.equilibrium.certificate import SolverError
from fisher_gym.fisher.equilibrium.sample import Sample
from fisher_gym.fisher.equilibrium.solve import (
    Equilibrium,
    equilibrium_prices,
    optimal_welfare,
    solve_equilibrium,
)
from fisher_gym.fisher.equilibrium.tracker import Tracker, Tracking

__all__ = [
    "Equilibrium",
    "Sample",
    "SolverError",
    "Tracker",
    "Tracking",
    "equilibrium_prices",
    "optimal_welfare",
    "solve_equilibrium",
]
