"""`universal`, `universal-ppo`, `lookahead` and `field`: the shipped agents for any market."""

from typing import Any, ClassVar

from fisher_agents.agent import Agent
from fisher_agents.es.lookahead.form import FieldForm, LookaheadForm
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_agents.record import Record
from fisher_agents.shared_agent import SharedAgent
from fisher_agents.storage import SHIPPED, read_manifest, read_weights


class _Shipped(Agent):
    """An agent that is made from an env alone, with the weights in the package's `folder`."""

    folder: ClassVar[str]

    def __init__(self, env: Any) -> None:
        saved = read_manifest(SHIPPED / self.folder)
        super().__init__(env, read_weights(SHIPPED / self.folder / saved.weights), saved.config)
        self.record = Record(**saved.model_dump())


class UniversalAgent(_Shipped, PurchasesForm):
    """One agent for any market, number of goods and horizon. It knows only past purchases.

    Args:
        env: The env to price.
    """

    folder = "universal"


class UniversalPpoAgent(_Shipped, SharedAgent):
    """Stable-Baselines3's PPO, trained on `mixed-v1`, for any market. It knows only past purchases.

    Args:
        env: The env to price.
    """

    folder = "universal-ppo"


class LookaheadAgent(_Shipped, LookaheadForm):
    """One agent for any market, number of goods and horizon. It knows the buyers' distribution.

    Args:
        env: The env to price.
    """

    folder = "lookahead"


class FieldAgent(_Shipped, FieldForm):
    """One agent for any market and selling conditions. It knows the buyers' distribution.

    Args:
        env: The env to price.
    """

    folder = "field"
