"""What the envs, the solver and the policies ask of a utility function."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, is_sparse
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.core.compiled_methods import compile_methods

TIES = ("remaining", "first", "random")
REMAINING, FIRST, RANDOM = range(len(TIES))
_CLEARED, _BUMP = 1e-12, 1e-6


class _Parameters(NamedTuple):
    rho: float


class Utility(_Parameters):
    """A utility function `U(x)` that is concave and homogeneous of degree 1.

    A subclass gives `exponent`, `log_value`, `demand` and `log_cheapest`; the rest have defaults.
    Numba compiles those three, `kept`, `log_floor`, `clear` and `allocate`, so only kernels call
    them. It does so for each class apart, and a run compiles only the utility that it uses.

    Attributes:
        rho: The exponent of the CES function that substitutes most like this one: 1 for perfect
            substitutes, 0 for fixed shares of spending and −∞ for perfect complements.
        exponent: The `rho` of a class that has only one.
        linear: Whether `U(x) = u·x`, so that a buyer takes one good and the solver can pivot.
        rations: Whether `demand` keeps within the stock that is left, under hard stock.
        keeps_money: Whether money is one more good, worth 1 and always sold at 1. `demand` and
            `kept` are given the goods alone, and the other methods arrays `with_money`. Only the
            pivots solve such a market, so the utility must be `linear`.
    """

    exponent: ClassVar[float]
    linear: ClassVar[bool] = False
    rations: ClassVar[bool] = False
    keeps_money: ClassVar[bool] = False

    @classmethod
    def of(cls, rho: float | None) -> "Utility":
        """Return the utility, given the user's `rho`."""
        if rho is not None:
            raise ValueError("rho applies only to utility='ces'. Leave it out.")
        return cls.with_exponent(cls.exponent)

    @classmethod
    def with_exponent(cls, rho: float) -> "Utility":
        """Return the utility, given a `rho` that is known to suit it."""
        return cls(float(rho))

    def log_value(self, u: Floats, x: Floats) -> float:
        """Return `log U(x)` for a buyer with the coefficients `u`."""
        raise NotImplementedError

    def demand(self, visit: "Visit", x: Floats) -> float:
        """Write the buyer's best bundle into `x`, which starts at zero, and return `log U(x)`."""
        raise NotImplementedError

    def log_cheapest(self, u: Floats, x: Floats, p: Floats, log_p: Floats) -> float:
        """Return the log of the least money that buys as much utility as `x` gives: the dual."""
        raise NotImplementedError

    def kept(self, visit: "Visit", x: Floats) -> float:
        """Return the money `δ` that counts in `U` after buying `x`. Welfare is `w·log U − δ`."""
        return 0.0

    def log_floor(self, u: Floats, share: float, d: Floats) -> float:
        """Return the least `log U` of a buyer who can leave with nothing: that of `share·d`."""
        return math.log(share) + self.log_value(u, d)

    def with_money(self, by_good: Any, entry: Any) -> Any:
        """Return an array whose last axis is the goods, with money's `entry` if buyers keep any."""
        if not self.keeps_money:
            return by_good
        money = np.broadcast_to(entry, by_good.shape[:-1])
        if is_sparse(by_good):
            from scipy.sparse import csr_array, hstack

            return hstack([by_good, csr_array(money[:, None])], format="csr")
        return np.concatenate([by_good, money[..., None]], axis=-1)

    def clear(self, u: Floats, w: Floats, c: Floats, y: Floats) -> bool:
        """Move `y` to the equilibrium's log prices, and return whether they clear the market.

        Every buyer has money, every good is wanted, and `y` is a warm start unless it holds NaN.
        By default, Newton's method on `log(demand/c)`, which suits any smooth demand.
        """
        if not np.isfinite(y).all():
            y[:] = np.log(w.sum() / (len(c) * c))
        jacobian = np.empty((len(c), len(c)))
        for _ in range(100):
            excess = _log_excess(self, u, w, c, y)
            if np.abs(excess).max() <= _CLEARED:
                return True
            for j, bump in enumerate(_BUMP * np.eye(len(c))):
                jacobian[:, j] = (_log_excess(self, u, w, c, y + bump) - excess) / _BUMP
            step = np.linalg.solve(jacobian, -excess)
            for _ in range(40):
                if np.linalg.norm(_log_excess(self, u, w, c, y + step)) < np.linalg.norm(excess):
                    break
                step /= 2
            y += step
        return False

    def allocate(self, u: Floats, w: Floats, c: Floats, y: Floats) -> Floats:
        """Return each buyer's bundle at the equilibrium's log prices `y`."""
        x, p = np.zeros(u.shape), np.exp(y)
        for i in range(len(w)):
            soft_demand(self, w[i], u[i], p, x[i])
        return x

    def landmark(self, u: Floats, w: Floats, c: Floats, y: Floats) -> Any:
        """Return what `follow` can reuse of one equilibrium."""
        return None

    def follow(self, u: Floats, w: Floats, landmark: Any, cs: Floats, ys: Floats) -> bool:
        """`clear` the same buyers' market for each row of capacities and log prices."""
        return _clear_each(self, u, w, cs, ys)

    def appeal(self, log_u: Floats, log_p: Floats) -> Floats:
        """Return the log of a buyer's spending on each good, up to a shift. `guarded` uses it.

        Where `ρ > 0` it is divided by `ρ/(1 − ρ)`, so that it stays finite for linear buyers.
        """
        if self.rho > 0:
            return log_u / self.rho - log_p
        return (log_u - self.rho * log_p) / (1 - self.rho)

    def rescaled(self, log_u: Floats, log_unit: Floats) -> Floats:
        """Return the log coefficients of the same tastes, for goods counted in another unit."""
        return log_u + self.rho * log_unit

    def program(self, cp: Any, u: Floats, x: Any) -> tuple[Any, list[Any]]:
        """Return each buyer's `log U(x)` in cvxpy, with its constraints. Rows of `u` sum to 1."""
        raise ValueError(f"{type(self).__name__} has no form in cvxpy. Use method='native'.")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and tuple.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


compile_methods(
    Utility,
    lean=["log_value", "demand", "kept", "log_floor"],
    allocating=["log_cheapest", "clear", "allocate"],
)


class Rules(NamedTuple):
    """How buyers choose. `ties` is an index into `TIES`."""

    rho: float
    ties: int
    tie_tolerance: float
    hard: bool
    whole: bool


class Visit(NamedTuple):
    """A buyer with budget `w` and coefficients `u` meets prices `p`.

    Attributes:
        left: The remaining stock, of the capacity `c`.
        key: The episode's key, from which a random tie at step `t` is drawn.
    """

    rules: Rules
    w: float
    u: Floats
    p: Floats
    left: Floats
    c: Floats
    key: np.uint64
    t: int


@lean_kernel
def soft_demand(utility: Utility, w: float, u: Floats, p: Floats, x: Floats) -> float:
    """`demand`, at a visit where the stock plays no part."""
    rules = Rules(utility.rho, FIRST, 0.0, False, False)
    return utility.demand(Visit(rules, w, u, p, p, p, np.uint64(0), 0), x)


@kernel
def log_values(utility: Utility, u: Floats, x: Floats) -> Floats:
    """Return `log U` of each row's bundle."""
    values = np.empty(len(u))
    for i in range(len(u)):
        values[i] = utility.log_value(u[i], x[i])
    return values


@kernel
def _log_excess(utility: Utility, u: Floats, w: Floats, c: Floats, y: Floats) -> Floats:
    return np.log(utility.allocate(u, w, c, y).sum(axis=0) / c)


@kernel
def _clear_each(utility: Utility, u: Floats, w: Floats, cs: Floats, ys: Floats) -> bool:
    found = True
    for e in range(len(ys)):
        found &= utility.clear(u, w, cs[e], ys[e])
    return found
