"""The lookahead form and the field form: their weights, and the calls of their kernels."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import HELD, HELD_BUNDLES, REGIMES, USUAL, CompiledForm, Prior, regime_of
from fisher_agents.es.layer import blank_layer
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.buyers import buyers_of, wants_of
from fisher_agents.es.lookahead.clock import Clock
from fisher_agents.es.lookahead.columns import UNITS, Overall, Public, Wants, Weights, Work
from fisher_agents.es.lookahead.held import tail_skew
from fisher_agents.es.lookahead.rule import set_prices
from fisher_agents.es.lookahead.steering import OF_TRY, TRIES
from fisher_agents.es.lookahead.ties import WIDTHS, Pools, tie, ties_of
from fisher_agents.es.lookahead.windows import set_windows
from fisher_baselines.reserve import Reserve
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.simd import WIDTH, lane_array
from fisher_gym.fisher.columns import SERVED
from fisher_gym.fisher.equilibrium import equilibrium_prices
from fisher_gym.fisher.setting import FisherSetting

_SCRAP = 0.003  # mean budgets


class FieldForm(CompiledForm):
    """Prices the next buyer, or period, against a learned value of the stock that will be left.

    Its weights fit any market and conditions, and hold nothing of them. It reads the buyers'
    distribution from the env, as `guarded` does.
    """

    architecture = "field"
    knows = "distribution"
    needs_market = True
    regimes: tuple[str, ...] = (*REGIMES, HELD, HELD_BUNDLES)
    work = 12_000_000_000  # in about nanoseconds
    # How many of each good's inputs, the market's inputs, the outputs and the dials have weights.
    _sizes = at.OVERALL, len(Overall._fields), len(at.HEADS), len(at.DIALS)

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        if not self.fits(self.setting):
            raise ValueError(
                f"{self.architecture} is for buyers who spend all their money. Use guarded."
            )
        if self.setting.distribution is not None:  # a shared folder comes without its market
            self._study(self.setting)

    @classmethod
    def fits(cls, s: FisherSetting) -> bool:
        return not s.utility_function.keeps_money

    def _study(self, s: FisherSetting) -> None:
        types = s.types()
        prices = equilibrium_prices(types.utilities, types.weights, s.d, s.utility_function)
        anchor, self._reserve = np.clip(prices, s.low, s.cap), Reserve(s, prices)
        buyers = buyers_of(s, anchor)
        self._wants, money = wants_of(buyers, s), buyers.money_between(0, 1)
        self._ties = ties_of(s, anchor)
        self._public = Public(
            anchor=anchor,
            worth=anchor / s.mean_budget,
            least=np.log(s.low / anchor),
            most=np.log(s.cap / anchor),
            scrap=_scrap(s, self._wants),
            tied=self._ties.shares,
            lump=float(money @ buyers.budgets / money.sum() ** 2),
            crowd=float(money.sum() ** 2 / (money @ money) / s.m),
            skew=tail_skew(s.m),
            rho=float(s.rules.rho),
            bundles=float(not s.utility_function.linear),
            hard=float(s.rules.hard),
            lots=s.has_lots,
        )
        steers = regime_of(s) == USUAL and len(self._wants.types) > len(money)
        self._clock = Clock(s, buyers, self._public.lump, steers)

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        shapes, (local, overall, heads, _) = cls._shapes(), cls._sizes
        units, dials = rng.normal(0, 0.3, shapes["units"]), np.zeros(shapes["dials"])
        units[:, -heads:] = 0
        for name, weight in {"one": -0.3, "hard": -0.5, "bundles": -0.7}.items():
            dials[at.TEMPERATURE, Overall._fields.index(name)] = weight
        return {
            "units": Prior(units, np.repeat([0.08, 0.02], [local + overall, heads])),
            "heads": Prior(np.zeros(heads), 0.06),
            "dials": Prior(dials, 0.08),
        }

    @classmethod
    def _shapes(cls) -> dict[str, tuple[int, ...]]:
        local, overall, heads, dials = cls._sizes
        units = (UNITS, local + overall + heads)
        return {"units": units, "heads": (heads,), "dials": (dials, overall)}

    def affordable_steps(self, problem: Problem) -> int:
        s = self.setting
        windows = len(s.conditions.times) if s.conditions else 1
        per_want = 0.4 + 2.5 * min(windows * self._clock.ending / s.n, 1)
        return int(self.work / (100 + 35 * s.m + per_want * len(self._wants.types)))

    @property
    def floats_per_episode(self) -> int:
        return (3 + len(at.OF_WINDOW)) * self.setting.m

    @property
    def floats_per_decision(self) -> int:
        return len(self._wants.types)

    def start(self, episodes: int) -> None:
        if self.setting.distribution is None:
            raise ValueError(
                "This agent reads the buyers' types from its market, and its folder holds no "
                "table. Pass the env too, as in load(folder, env)."
            )
        m, wants = self.setting.m, self._wants
        self._episodes, self._lots = episodes, 0
        self._memory = lane_array(-(-episodes // WIDTH), len(at.WINDOWS), m, len(at.OF_GOOD))
        self._memory[..., at.OWN, :] = 0.5
        self._memory[:, at.FAR, :, at.LOG_KEPT] = math.log(self.setting.mean_period) / 2
        self._windows = np.zeros((len(at.OF_WINDOW), episodes if self._public.lots else 1, m))
        self._work = Work(
            layer=blank_layer(UNITS),
            goods=lane_array(m, len(at.OF_STEP)),
            sizes=lane_array(len(wants.sizes), len(at.OF_SIZE)),
            types=lane_array(len(wants.budgets), len(at.OF_CHOICE)),
            wants=lane_array(len(wants.types), len(at.OF_CHOICE)),
            tries=lane_array(TRIES, len(OF_TRY)),
        )

    def price(self, observation: Floats, info: Info) -> Floats:
        s, prices = self.setting, self._blank_prices(observation)
        if len(prices) != self._episodes:
            raise ValueError(f"start() began {self._episodes} episodes, not {len(prices)}.")
        # Rows whose episodes are over have fallen behind, and a live sale may run past n.
        t = min(float(observation[:, SERVED].max()), s.n - 1.0)
        moment = self._moment(t)
        if self._public.lots:
            set_windows(s.schedule, t, s.margin, moment.terms, observation, self._windows)
        w, widths = Weights(**self._members), np.empty((len(prices), len(WIDTHS)))
        known = observation, self._windows, moment, self._public, self._wants
        set_prices(*known, w, self._memory, self._work, prices, widths)
        if moment.period > 1:
            pools = Pools(np.empty(s.m), np.empty(s.m), np.arange(s.m))
            tie(self._ties, widths, observation, pools, prices)
        return self._reserve.applied(prices, observation)

    def _moment(self, t: float) -> at.Moment:
        """Return the moment, and start each good that has had a delivery from its far price."""
        lots, before = self._clock.lots_by(t), self._lots
        if before and lots > before:
            assert self.setting.conditions
            delivered = np.any(self.setting.conditions.amounts[before:lots], axis=0)
            near, far = self._memory[:, at.NEAR], self._memory[:, at.FAR]
            near[:, delivered, at.LATER_Y] = far[:, delivered, at.LATER_Y]
        self._lots = lots
        return self._clock.moment(t, fresh=lots != before)


class LookaheadForm(FieldForm):
    """The field form for plain sales, which has no weights on what only conditions bring."""

    architecture = "lookahead"
    regimes = REGIMES
    _sizes = at.PLAIN_LOCAL, at.PLAIN_OVERALL, at.PLAIN_HEADS, at.PLAIN_DIALS

    @classmethod
    def can_train(cls, problem: Any, transforms: Mapping[str, bool]) -> bool:
        """Selling conditions are left to the field form."""
        return super().can_train(problem, transforms) and not problem.conditions

    def play_as(self, population: Arrays) -> Self:
        return super().play_as(self.widened(population))

    @classmethod
    def widened(cls, weights: Arrays) -> Arrays:
        """Return one regime's weights, or a population's, as the field form's that act alike."""
        members, (local, overall, heads, dials) = weights["heads"].shape[:-1], cls._sizes
        wide = {name: np.zeros(members + shape) for name, shape in FieldForm._shapes().items()}
        columns = np.r_[:local, at.OVERALL : at.OVERALL + overall, at.OUT : at.OUT + heads]
        wide["units"][..., columns] = weights["units"]
        wide["heads"][..., :heads] = weights["heads"]
        wide["dials"][..., :dials, :overall] = weights["dials"]
        return wide


def _scrap(s: FisherSetting, wants: Wants) -> Floats:
    """Return the least worth of each good's stock, from which Newton's steps go on.

    Under conditions a price may have few steps in which to rise, so it starts from half a sale.
    """
    scrap = np.full(s.m, _SCRAP)
    if s.conditions and regime_of(s) == USUAL:
        wanted = np.diff(wants.good_starts) > 0
        scrap[wanted] = np.maximum(wants.sizes[wants.good_starts[:-1][wanted]] / 2, _SCRAP)
    return scrap
