"""`universal`, `universal-ppo` and `lookahead`: the shipped agents for any market."""

from typing import Any, ClassVar

from fisher_agents.agent import Agent
from fisher_agents.es.lookahead.form import LookaheadForm
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_agents.shared_agent import SharedAgent
from fisher_agents.shipped import FOLDER
from fisher_agents.storage import load


class _Shipped(Agent):
    """An agent that is made from an env alone, with the weights in the package's `folder`."""

    folder: ClassVar[str]

    def __init__(self, env: Any) -> None:
        saved = load(FOLDER / self.folder, env)
        super().__init__(env, saved.weights, saved.config)
        self.record = saved.record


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
