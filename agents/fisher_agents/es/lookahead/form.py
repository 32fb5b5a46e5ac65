"""The lookahead form: its weights, and the call of its kernel."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import USUAL, CompiledForm, Prior, regime_of
from fisher_agents.es.layer import blank_layer
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.buyers import buyers_of, wants_of
from fisher_agents.es.lookahead.columns import UNITS, Overall, Public, Weights, Work
from fisher_agents.es.lookahead.rule import Moment, set_prices
from fisher_agents.es.lookahead.steering import OF_TRY, TRIES
from fisher_baselines.reserve import Reserve
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.simd import WIDTH, lane_array
from fisher_gym.fisher.equilibrium import equilibrium_prices
from fisher_gym.fisher.setting import FisherSetting

_ENDING = 4  # typical budgets per good that are left when the effort per step rises
_FIRST_STEPS, _LATE_STEPS, _HARD_STEPS = 8, 3, 8  # of Newton's method; earlier buyers get one
_LAST_SWEEPS = 3  # in the second half of the ending; its first half has one


class LookaheadForm(CompiledForm):
    """Prices the next buyer against a learned value of the stock that will be left.

    Its weights fit any market, and hold nothing of one. It reads the buyers' distribution from the
    env, as `guarded` does.
    """

    architecture = "lookahead"
    knows = "distribution"
    needs_market = True
    work = 12_000_000_000  # in about nanoseconds

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        if not self.fits(self.setting):
            raise ValueError("lookahead is for buyers who spend all their money. Use guarded.")
        if self.setting.distribution is not None:  # a shared folder comes without its market
            self._study(self.setting)

    @classmethod
    def fits(cls, s: FisherSetting) -> bool:
        return not s.utility_function.keeps_money

    def _study(self, s: FisherSetting) -> None:
        types = s.types()
        prices = equilibrium_prices(types.utilities, types.weights, s.d, s.utility_function)
        anchor, self._reserve = np.clip(prices, s.low, s.cap), Reserve(s, prices)
        self._buyers = buyers = buyers_of(s, anchor)
        self._wants, money = wants_of(buyers, s), buyers.money_between(0, 1)
        self._public = Public(
            anchor=anchor,
            worth=anchor / s.mean_budget,
            least=np.log(s.low / anchor),
            most=np.log(s.cap / anchor),
            lump=float(money @ buyers.budgets / money.sum() ** 2),
            crowd=float(money.sum() ** 2 / (money @ money) / s.m),
            rho=float(s.rules.rho),
            bundles=float(not s.utility_function.linear),
            hard=float(s.rules.hard),
        )
        self._ending = _ENDING * (s.m * self._public.lump + 1)
        self._steers = regime_of(s) == USUAL and len(self._wants.types) > len(money)

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        units = rng.normal(0, 0.3, (UNITS, at.OUT + len(at.HEADS)))
        units[:, at.OUT :] = 0
        dials = np.zeros((len(at.DIALS), len(Overall._fields)))
        for name, weight in {"one": -0.3, "hard": -0.5, "bundles": -0.7}.items():
            dials[at.TEMPERATURE, Overall._fields.index(name)] = weight
        return {
            "units": Prior(units, np.repeat([0.08, 0.02], [at.OUT, len(at.HEADS)])),
            "heads": Prior(np.zeros(len(at.HEADS)), 0.06),
            "dials": Prior(dials, 0.08),
        }

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "units": (UNITS, at.OUT + len(at.HEADS)),
            "heads": (len(at.HEADS),),
            "dials": (len(at.DIALS), len(Overall._fields)),
        }

    def affordable_steps(self, problem: Problem) -> int:
        s = self.setting
        per_want = 0.4 + 2.5 * min(self._ending / s.n, 1)
        return int(self.work / (100 + 35 * s.m + per_want * len(self._wants.types)))

    @property
    def floats_per_episode(self) -> int:
        return 2 * self.setting.m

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
        self._episodes, self._fresh = episodes, True
        self._memory = lane_array(-(-episodes // WIDTH), m, len(at.OF_GOOD))
        self._memory[:, :, at.OWN] = 0.5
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
        left, w = s.buyers_left(observation), Weights(**self._members)
        moment, self._fresh = self._moment(left.item(0)), False
        set_prices(
            observation,
            left,
            moment,
            self._public,
            self._wants,
            w,
            self._memory,
            self._work,
            prices,
        )
        return self._reserve.applied(prices, observation)

    def _moment(self, left: float) -> Moment:
        """Return the step's mix of types, and its effort, which is greatest near the end."""
        s = self.setting
        now = min((s.n - left + 0.5) / s.n, 1)
        newton_steps, sweeps = 1, 0
        if left <= self._ending:
            newton_steps = _HARD_STEPS if s.rules.hard else _LATE_STEPS
            sweeps = _LAST_SWEEPS if left <= self._ending / 2 else 1
        return Moment(
            money_now=self._buyers.money_between(now, now).astype(np.float32),
            money_later=self._buyers.money_between(now, 1).astype(np.float32),
            newton_steps=_FIRST_STEPS if self._fresh else newton_steps,
            sweeps=sweeps if self._steers else 0,
        )
