"""The online Fisher market as a problem: its keywords, constants, spaces and scores."""

import copy
import dataclasses
from typing import Any, ClassVar

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.errors import check_keywords
from fisher_gym.core.jumps import Jumps, demand_jumps
from fisher_gym.core.limits import MAX_CELLS, count, flag, number
from fisher_gym.core.problem import Info, Knows, PenaltyRate, Problem, box
from fisher_gym.core.rendering.prices import PRICE
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.solution import Solution
from fisher_gym.core.validation import checked_amounts
from fisher_gym.fisher import checks
from fisher_gym.fisher.arrivals import Arrivals, Replay
from fisher_gym.fisher.columns import SERVED, STOCK, info_fields
from fisher_gym.fisher.conditioned_hindsight import check_size, optimum_with_lots
from fisher_gym.fisher.conditions import keywords as terms
from fisher_gym.fisher.equilibrium import equilibrium_prices
from fisher_gym.fisher.hindsight import hindsight_optimum
from fisher_gym.fisher.known_buyers import known_buyers
from fisher_gym.fisher.market import Market, load_markets
from fisher_gym.fisher.paths import PURCHASE, STOCK_LEFT, as_steps, in_words
from fisher_gym.fisher.plans import Plan, Plans
from fisher_gym.fisher.rare_goods import good_jumps
from fisher_gym.fisher.scaling import FisherScaling
from fisher_gym.fisher.scores.episode import GLOSSARY, everyday_names, fisher_scores
from fisher_gym.fisher.scores.everyday import Everyday
from fisher_gym.fisher.scores.trace import BuyersTracer
from fisher_gym.fisher.setting import DEFAULT_PENALTY, USUAL_RULES, FisherSetting, derived_setting
from fisher_gym.fisher.simulator import FisherSimulator
from fisher_gym.fisher.solution import division_solution
from fisher_gym.fisher.suite import SUITE
from fisher_gym.fisher.utility import TIES, Rules

_MOST_REVEALED = 10_000_000
# With lots, a few of the rare large budgets do most of the harm. Set by simulating coverage.
_RARER_WITH_LOTS = 4
_TYPES = 4096  # that stand for continuous buyers


class FisherProblem(Problem):
    """A seller posts prices for `m` goods to `n` budget-constrained buyers, one at a time.

    Each buyer has a private budget `w` and utilities `u`, and takes the bundle `x` that they like
    best among those with `p·x ≤ w`. The seller wants high welfare without overselling.

    Actions:
        A price `p_j` for each good. A finite price outside the box is clipped, and NaN or infinity
        raises `ValueError`. The box runs from `r/100` to at least `100·r`, where `r = E[w]/(m·d)`
        and `d` is the supply per buyer. Quasi-linear buyers keep some money, so for them `r` has
        their mean spending in equilibrium in place of `E[w]`.

    Observations:
        Each good's stock on hand, which is negative from when it is oversold until its next
        delivery, and then the number of buyers served.

    Rewards:
        The buyer's welfare `w·log U(x)`, less `λ_j` for each unit by which the sale oversells good
        `j`, where `λ_j = penalty·max(E[w], w_max/n)/d_j`. A quasi-linear buyer who keeps the money
        `δ` has the welfare `w·log(u·x + δ) − δ`.

    Start and end:
        An episode starts with the full capacity, `n·d` by default. It terminates after `n` buyers,
        and is never truncated. The buyers depend on the split, the seed and the episode alone.

    Info:
        `purchase`, the `prices` as applied, the reward's terms `welfare` and `penalty`, each good's
        `overuse` so far, and this step's `cost`, which is its overuse counted in buyers' supplies.

    Selling conditions:
        With `price_period`, a step serves several buyers at one price, and sums their rewards and
        purchases. With `deliveries` or `shelf_life`, stock comes in lots, of which the oldest is
        sold first. A good with no open lot is not offered, and a buyer who wants nothing on offer
        is left out of the welfare. Overuse is not taken out of later deliveries, and `λ_j` is
        `penalty` times the highest price that the cheapest open lot can have in hindsight. It is
        higher still if replay or drift brings one lot far richer buyers than the mean.

    Version:
        v0 is the first. Any change to the dynamics, rewards or seeding gets a new one.

    Args:
        market: A preset's name, a path, a `Market`, a DataFrame or a plain dict.
        n_buyers: The length of an episode: by default 200, or every row under `replay`. With a
            `(low, high)` pair, it is uniform on that range, and hidden.
        capacity: Each good's opening stock, in place of the mean `n_buyers` times `supply`.
        penalty: The multiplier in the penalty rate `λ`.
        reveal_buyer: Put the budget and utilities of the buyer just served in `info`.
        ties: Which of several equally good goods a buyer takes: the one with the largest share
            `"remaining"`, the `"first"`, or a `"random"` one.
        tie_tolerance: How close to the best `u_j/p_j`, relatively, counts as a tie.
        stock: `"soft"` serves a buyer even when a good has run out; `"hard"` does not.
        whole_units: Linear and quasi-linear buyers take whole units only.
        replay: Serve the market's rows in their recorded order.
        forecast: The market that policies which know the distribution believe in.
        read: How to read a table, as a dict of `Market.load`'s options. They apply to a forecast
            too, unless others under the key `"forecast"` replace them.
        price_period: How many buyers a price serves. A list gives each period's length in turn,
            and its last one repeats. Under `replay`, `"day"`, `"week"`, `"month"`, `"quarter"` or
            `"year"` takes the lengths from a table's dates.
        deliveries: `[t, amounts]` pairs, each of which arrives after `t` buyers. A number `k` gives
            `k` equal and evenly spaced lots, of which the opening stock is the first.
        shelf_life: How many buyers a lot serves before it expires.
    """

    env_id = "FisherMarket-v0"
    setting_class, scaling_class = FisherSetting, FisherScaling
    horizon_keyword = "n_buyers"
    step_noun = "buyer"
    default_policies: tuple[str, ...] = (
        "static",
        "adaptive",
        "resolve",
        "dual-gradient",
        "pacing",
        "guarded",
        "universal",
    )
    rank_by = "shortfall"
    reported: tuple[str, ...] = ("shortfall", "regret", "violation")
    told: ClassVar = {
        "purchases": ("purchase", "prices"),
        "past buyers": ("purchase", "prices", "budget", "utilities"),
    }
    suite = SUITE
    glossary = GLOSSARY
    paths_legend = "Each line is a good."
    market_fields = ("utility", "rho")
    market: Market

    def __init__(
        self,
        market: Any = "default",
        n_buyers: int | tuple[int, int] | None = None,
        capacity: Any = None,
        penalty: float = DEFAULT_PENALTY,
        reveal_buyer: bool = False,
        ties: str = "remaining",
        tie_tolerance: float = USUAL_RULES.tie_tolerance,
        stock: str = "soft",
        whole_units: bool = False,
        replay: bool = False,
        forecast: Any = None,
        read: dict[str, Any] | None = None,
        price_period: Any = 1,
        deliveries: Any = None,
        shelf_life: int | None = None,
    ) -> None:
        self._calendar = terms.calendar_period(price_period, replay)
        self.market, forecast = load_markets(market, forecast, read, bool(self._calendar))
        self.names = self.market.goods
        self.replay = flag("replay", replay)
        self.arrivals: Arrivals = self.market.replayed() if replay else self.market.arrivals
        _, self.n = buyers = checks.checked_buyers(n_buyers, self.arrivals)
        self.penalty = number("penalty", penalty, 0, 1e12)
        self.forecast = None if forecast is None else checks.checked_forecast(forecast, self.market)
        rules = checks.checked_rules(self.market, ties, tie_tolerance, stock, whole_units)
        lots = self._lots(capacity, deliveries, buyers)
        if self._calendar:
            price_period = self.market.buyers_by(self._calendar)
        self.conditions = terms.conditions_of(buyers, price_period, lots, shelf_life)
        checks.check_lots(self.conditions, self.market)
        self._own_capacity = capacity is not None or deliveries is not None
        self.constants = self._constants(np.sum(list(lots.values()), axis=0), rules)
        if isinstance(self.arrivals, Replay) and not rules.hard:
            checks.check_replayed_money(self.arrivals, self.constants)
        self.fields = self._fields(flag("reveal_buyer", reveal_buyer))
        self.everyday = everyday_names(self.constants)
        if self.market.utility_function.keeps_money:
            self.reported = (*self.reported, "revenue")
            self.glossary += " Revenue is what buyers paid, for oversold units too."
        elif self.conditions:  # the agent that was trained under them, for buyers who spend all
            self.default_policies = (*self.default_policies, "field")

        s = self.constants
        most_sold = self.n * self.arrivals.max_budget / s.low * (1 + 1e-6)  # with rounding
        surely_there = 0 if s.has_lots else s.c
        self.observation_space = box([*np.minimum(surely_there - most_sold, 0), 0], [*s.c, self.n])
        self.action_space = box(s.low, s.high)

    def _lots(self, capacity: Any, deliveries: Any, buyers: tuple[int, int]) -> dict[int, Floats]:
        usual = sum(buyers) / 2 * self.market.supply
        if deliveries is not None:
            return terms.checked_lots(capacity, deliveries, usual, buyers, self.names)
        if capacity is None:
            return {0: usual}
        return {0: checked_amounts("capacity", capacity, len(usual), "good", self.names)}

    def _constants(self, c: Floats, rules: Rules) -> FisherSetting:
        market, arrivals, conditions = self.market, self.arrivals, self.conditions
        mean_buyers = conditions.mean_buyers if conditions else self.n
        d = c / mean_buyers if self._own_capacity else market.supply.copy()
        types = arrivals.types(_TYPES)
        prices = equilibrium_prices(types.utilities, types.weights, d, market.utility_function)
        self.expected_prices = prices
        budgets = arrivals.mean_budget, arrivals.max_budget
        money = checks.lot_money(arrivals, conditions)
        return derived_setting(
            self.n, c, d, *budgets, prices, rules, market.utility, self.penalty, conditions, money
        )

    def _fields(self, reveal_buyer: bool) -> dict[str, int | None]:
        m, period = len(self.names), max(self.conditions.periods) if self.conditions else 1
        if reveal_buyer:
            count("For revealing buyers, price_period times goods", period * m, _MOST_REVEALED)
        return info_fields(m, reveal_buyer, period)

    @property
    def revealed(self) -> dict[str, int | None]:  # type: ignore[override]
        return self._fields(reveal_buyer=True)

    def plan(self) -> Plan:
        """Return what a row of the simulator needs to play this problem."""
        return Plan(self.constants, self.arrivals, self.expected_prices)

    def simulator(self, batch: int, split: str) -> FisherSimulator:
        return FisherSimulator(self, Plans.of(self.plan()), batch, split)

    def setting(self, knows: Knows) -> FisherSetting:
        setting = copy.deepcopy(self.constants)  # a policy may write into its own arrays
        if knows != "distribution":
            return setting
        believed = (self.forecast or self.market).arrivals
        return dataclasses.replace(setting, distribution=copy.copy(believed))

    def scaling(self) -> Scaling:
        return FisherScaling(self.constants)

    def check_scorable(self) -> None:
        if self.conditions and self.conditions.has_lots:
            check_size(self.arrivals, self.conditions)
        elif not self.market.finite:  # the optimum then holds every buyer at once
            what = "For the hindsight optimum of continuous buyers, n_buyers times goods"
            count(what, self.n * len(self.names), MAX_CELLS)

    def optimum(self, keys: Keys) -> Floats:
        s, conditions = self.constants, self.conditions
        if conditions and conditions.has_lots:
            return optimum_with_lots(self.arrivals, keys, conditions, s.utility_function)
        return hindsight_optimum(self.arrivals, keys, (s.fewest, s.n), s.c, s.utility_function)

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        return fisher_scores(self.constants, totals, observation[:, SERVED], optimum)

    def everyday_recorder(self) -> Everyday:
        return Everyday(self.plan())

    def tracer(self) -> BuyersTracer:
        return BuyersTracer(self.constants, self.names)

    def tallies(self, frame: Floats) -> Info:
        if not self.market.utility_function.keeps_money:
            return {}
        prices, purchase = frame[:, self.columns["prices"]], frame[:, self.columns["purchase"]]
        return {"revenue": (prices * purchase).sum(axis=1)}

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        left = observations[:, STOCK] / self.constants.c
        return {PRICE: infos["prices"], STOCK_LEFT: left, PURCHASE: infos["purchase"]}

    def points(self, clock: Floats, series: dict[str, Floats]) -> tuple[Floats, dict[str, Floats]]:
        return as_steps(self.constants, clock, series) if self.conditions else (clock, series)

    def delivery_times(self) -> tuple[int, ...]:
        return self.conditions.times[1:] if self.conditions else ()

    def circumstances(self) -> list[str]:
        return in_words(self.constants)

    def keywords(self) -> dict[str, Any]:
        forecast = self.forecast and self.forecast.recorded()
        return {"market": self.market.recorded(), **self._terms(), "forecast": forecast}

    def shown_keywords(self) -> dict[str, Any]:
        market, forecast = self.market, self.forecast and self.forecast.name
        utility = None if market.utility == "linear" else market.utility
        shown = {"utility": utility, "rho": market.rho, **self._terms(), "forecast": forecast}
        if self.conditions and "deliveries" in shown:
            shown |= {"capacity": None, "deliveries": f"{len(self.conditions.times):,} lots"}
        if self._calendar:
            shown["price_period"] = self._calendar
        elif terms.is_list(shown.get("price_period")):
            shown["price_period"] = f"{len(shown['price_period']):,} lengths"
        return shown

    def _terms(self) -> dict[str, Any]:
        """Return the keywords apart from the markets, whose tables can be of any size."""
        rules = self.constants.rules
        return {
            "n_buyers": self.n,
            "capacity": self.constants.c.tolist() if self._own_capacity else None,
            "penalty": self.penalty,
            "ties": TIES[rules.ties],
            "tie_tolerance": rules.tie_tolerance,
            "stock": "hard" if rules.hard else "soft",
            "whole_units": rules.whole,
            "replay": self.replay,
            **(terms.keywords_of(self.conditions) if self.conditions else {}),
        }

    def shortened_keywords(self, n: int) -> dict[str, Any]:
        if self.conditions:
            return terms.shortened(self.conditions, n)
        return super().shortened_keywords(n)

    @classmethod
    def at_horizon(cls, keywords: dict[str, Any], n: int) -> dict[str, Any]:
        """Return the keywords for `n` buyers at most. A range of them keeps its proportion."""
        if not terms.is_list(keywords.get("n_buyers")):
            return super().at_horizon(keywords, n)
        fewest, most = terms.buyer_range(keywords["n_buyers"])
        return keywords | {"n_buyers": (max(round(n * fewest / most), 1), n)}

    def horizon_text(self) -> str:
        text = super().horizon_text()
        if self.constants.fewest < self.n:
            return f"{self.constants.fewest:,} to {text}"
        return text

    def unseen_keywords(self) -> dict[str, Any]:
        if self.forecast is None:
            return super().unseen_keywords()
        believed = self.forecast.replace(supply=self.market.supply, goods=self.market.goods)
        return {"market": believed, "forecast": None, "replay": False}

    @property
    def only_hindsight(self) -> bool:
        return self.replay and self.forecast is None

    def penalty_rate(self) -> PenaltyRate | None:
        s = self.constants
        units = s.cap * s.d / max(self.penalty, DEFAULT_PENALTY)  # λ_j·d_j at the penalty 1
        if not np.allclose(units, units[0], rtol=1e-9, atol=0):  # as lots can make them
            return None
        return PenaltyRate(self.penalty, float(units[0]), DEFAULT_PENALTY)

    @classmethod
    def with_market_fields(cls, keywords: dict[str, Any]) -> dict[str, Any]:
        rest = dict(keywords)
        changes = {key: rest.pop(key) for key in cls.market_fields if key in rest}
        if not changes:
            return rest
        dated = terms.calendar_period(rest.get("price_period"), rest.get("replay"))
        market, forecast = load_markets(
            rest.get("market", "default"), rest.get("forecast"), rest.pop("read", None), bool(dated)
        )
        rest["market"] = market.replace(**changes)
        return rest if forecast is None else rest | {"forecast": forecast}

    @classmethod
    def solve(cls, keywords: dict[str, Any]) -> Solution:
        def solved(market: Any, capacity: Any = None, read: Any = None) -> Solution:
            return division_solution(known_buyers(market, changes, read or {}), capacity)

        changes = {key: value for key, value in keywords.items() if key in cls.market_fields}
        keywords = {key: value for key, value in keywords.items() if key not in changes}
        check_keywords(solved, keywords, "option of a fair division")
        return solved(**keywords)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the buyers' names out of copies and pickles, such as those of a result."""
        forecast = self.forecast and self.forecast.anonymous()
        return vars(self) | {"market": self.market.anonymous(), "forecast": forecast}

    def jumps(self) -> Jumps | None:
        if isinstance(self.arrivals, Replay):
            return None
        law = self.arrivals
        goods = good_jumps(self.constants, law.types(_TYPES), self.expected_prices, law.max_budget)
        budgets = demand_jumps(*law.budget_law(), self.n)
        if self.constants.has_lots and budgets.episodes_needed():
            budgets = budgets._replace(rates=budgets.rates / _RARER_WITH_LOTS)
        return max(budgets, *goods, key=Jumps.episodes_needed)

    def one_overuse(self) -> float:
        """Return what the largest budget, or a period's, buys at the lowest reference price."""
        s, money, prices = self.constants, self.arrivals.max_budget, self.constants.r
        if s.conditions:
            money = max(money, max(s.conditions.periods) * s.mean_budget)
        if s.conditions and s.conditions.has_lots:
            prices = prices * s.conditions.cheapening(s.d)
        return 0.0 if s.rules.hard else float(money / prices.min())

    def notes(self) -> list[str]:
        notes, rules = [], self.constants.rules
        if self.penalty < DEFAULT_PENALTY and not rules.hard:
            notes.append(
                f"At penalty {self.penalty:g}, below 2, overselling can pay: a policy can rank "
                "high by selling stock that it does not have."
            )
        if self.only_hindsight:
            notes.append(
                "Any policy that knows the distribution, or was trained on this market, has seen "
                "the replayed rows, which is hindsight. Pass a forecast to give it what was known "
                "beforehand."
            )
        return notes

    @property
    def most_steps(self) -> int:
        return int(self.conditions.periods_begun(self.n)) if self.conditions else self.n

    @property
    def deterministic(self) -> bool:
        if self.constants.fewest < self.n:
            return False
        return isinstance(self.arrivals, Replay) and TIES[self.constants.rules.ties] != "random"
