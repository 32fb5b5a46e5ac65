"""How far the results on `default` rest on the tie rule: a table of docs/results/baselines.md."""

import typer
from paper import cell, show

from fisher_baselines import StaticPricing
from fisher_gym import compare


class Rounded(StaticPricing):
    """The static prices, as a table would print them."""

    def __init__(self, env):
        super().__init__(env)
        self.prices = self.prices.round(4)


POLICIES = {"`static`": "static", "`static`, to four decimals": Rounded}
POLICIES |= {
    f"`{name}`": name for name in ("adaptive", "resolve", "dual-gradient", "pacing", "guarded")
}
RULES = [{"ties": ties} for ties in ("remaining", "random", "first")]
RULES += [{"tie_tolerance": tolerance} for tolerance in (0, 1e-3)]


def main(quick: bool = False):
    """Print shortfalls, then static pricing's violation. --quick runs a small size."""
    n, episodes = (20, 10) if quick else (200, 1000)
    results = {
        "`{}={!r}`".format(*next(iter(rule.items()))): [
            compare(field, n_buyers=buyers, episodes=episodes, **rule)
            for field, buyers in ((POLICIES, n), (["static"], 10 * n))
        ]
        for rule in RULES
    }
    rows = [
        {"shortfall": label} | {rule: cell(r[0], label, "shortfall") for rule, r in results.items()}
        for label in POLICIES
    ]
    show("Ties", rows)
    rows = [
        {"violation of `static`": f"{buyers:,} buyers"}
        | {rule: cell(r[i], label, "violation") for rule, r in results.items()}
        for i, (label, buyers) in enumerate([("`static`", n), ("static", 10 * n)])
    ]
    show("Ties, as the horizon grows", rows)


if __name__ == "__main__":
    typer.run(main)
