"""What every learned policy shares: it is made of named arrays and a little JSON."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from fisher_gym.core.policy import Policy

if TYPE_CHECKING:
    from fisher_agents.record import Record

Arrays = dict[str, NDArray[Any]]

# A saved agent names one of these keys, never a module, so loading it imports only our code.
ARCHITECTURES = {
    "mlp": "fisher_agents.network:MlpAgent",
    "stock": "fisher_agents.es.stock:StockForm",
    "purchases": "fisher_agents.es.purchases:PurchasesForm",
    "endgame": "fisher_agents.shipped.endgame:EndgameAgent",
}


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
        record: How it was trained, if it came from `train` or `load`.
    """

    learned = True
    architecture: ClassVar[str]
    any_market: ClassVar[bool] = False
    record: "Record | None" = None

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env)
        self.weights, self.config = weights, dict(config)
