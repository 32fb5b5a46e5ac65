"""What every learned policy shares: it is made of named arrays and a little JSON."""

import copy
import pkgutil
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from fisher_agents.public_problem import public_constants
from fisher_agents.record import Record
from fisher_gym.core.errors import unknown
from fisher_gym.core.origin import OTHER_CONDITIONS
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem

Arrays = dict[str, NDArray[Any]]

# A saved agent names one of these keys, never a module, so loading it imports only our code.
ARCHITECTURES = {
    "mlp": "fisher_agents.mlp:MlpAgent",
    "stock": "fisher_agents.es.stock:StockForm",
    "purchases": "fisher_agents.es.purchases.form:PurchasesForm",
    "lookahead": "fisher_agents.es.lookahead.form:LookaheadForm",
    "field": "fisher_agents.es.lookahead.form:FieldForm",
    "endgame": "fisher_agents.shipped.endgame:EndgameAgent",
    "residual": "fisher_agents.residual:ResidualAgent",
    "shared": "fisher_agents.shared_agent:SharedAgent",
}
TRANSFER = "To study transfer, pass fisher_agents.load(folder, env, transfer=True)."


class Agent(Policy):
    """A learned policy that acts through NumPy.

    A subclass's constructor takes these three arguments, and raises `ValueError` or `KeyError`
    if the weights do not fit the config or the env.

    Args:
        env: The env to act in.
        weights: The learned arrays.
        config: Whatever else rebuilds the policy, in JSON's types.

    Attributes:
        architecture: The class's key in `ARCHITECTURES`.
        any_market: Whether the agent is meant for markets that it was not trained on.
        needs_market: Whether it reads the buyers from its env, and so cannot act without them.
        record: How it was trained, if it came from `train` or `load`.
        transfer: Whether it may be scored on another market or supply than its own.
    """

    learned = True
    architecture: ClassVar[str]
    any_market: ClassVar[bool] = False
    needs_market: ClassVar[bool] = False
    record: Record | None = None
    transfer: bool = False
    _away: str | None = None

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env)
        self.weights, self.config = weights, dict(config)

    def for_problem(self, problem: Problem) -> Policy:
        """Return this agent at the problem's horizon and rules, if it was trained for it."""
        if self.record is None:
            return super().for_problem(problem)
        away = self._difference(self.record, problem)
        if away and not self.transfer:
            raise ValueError(
                f"The agent was trained {away}. Score it in the env that it was trained for, or "
                f"train one for this. {TRANSFER}"
            )
        agent = self.rebuilt(problem)
        agent._away = away or self._other_conditions(self.record, problem)
        return agent

    def rebuilt(self, problem: Problem) -> Self:
        """Return these weights as an agent for the problem, whatever they were trained for."""
        agent = copy.copy(self)  # a subclass, such as a shipped agent, may take other arguments
        architecture_class(self.architecture).__init__(agent, problem, self.weights, self.config)
        return agent

    def _difference(self, record: Record, problem: Problem) -> str | None:
        if record.acts_in != problem.env_id:
            raise ValueError(f"This is an agent for {record.acts_in}, not {problem.env_id}.")
        if self.any_market or record.across_markets:
            return None
        if not record.trained_on(problem):
            return f"on another market ({record.keywords.get('market')!r})"
        return None if record.same_supply(problem) else "with another capacity per step"

    def _other_conditions(self, record: Record, problem: Problem) -> str | None:
        if self.any_market or record.across_markets:
            return None
        here = public_constants(problem).get("conditions")
        return None if record.constants.get("conditions") == here else OTHER_CONDITIONS

    def caveats(self) -> list[str]:
        return [f"was trained {self._away}, so its score measures transfer."] if self._away else []


def architecture_class(name: str) -> type[Agent]:
    """Return the class of a saved agent, given its key in `ARCHITECTURES`."""
    if name not in ARCHITECTURES:
        cause = unknown("architecture", name, ARCHITECTURES)
        raise ValueError(f"The agent may need a newer fisher-gym. {cause}")
    return pkgutil.resolve_name(ARCHITECTURES[name])
