"""`universal` and `lookahead`: the evolved agents for any market."""

from typing import Any

from fisher_agents.es.lookahead.form import LookaheadForm
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_agents.shipped import FOLDER
from fisher_agents.storage import load


class UniversalAgent(PurchasesForm):
    """One agent for any market, number of goods and horizon. It knows only past purchases.

    Args:
        env: The env to price.
    """

    def __init__(self, env: Any) -> None:
        saved = load(FOLDER / "universal", env)
        super().__init__(env, saved.weights, saved.config)
        self.record = saved.record


class LookaheadAgent(LookaheadForm):
    """One agent for any market, number of goods and horizon. It knows the buyers' distribution.

    Args:
        env: The env to price.
    """

    def __init__(self, env: Any) -> None:
        saved = load(FOLDER / "lookahead", env)
        super().__init__(env, saved.weights, saved.config)
        self.record = saved.record
