"""A Stable-Baselines3 policy for the family env, whose one network serves every good.

With `x` a good's features, and means taken over the goods that are present,

    h₁ = f(W₁x + b₁),    hₖ = f(Wₖhₖ₋₁ + bₖ + Uₖ·mean(hₖ₋₁)),    action = x·(W h + b).

So the network sets a gain on each feature, and the gain on column 0 is a free term. The last layer
also sets each good's exploration noise, which can then fall where a slip is costly.

On the family env's own features, the gain on `suggested` stays 1. The network sets small gains on
the features that fade as buyers are seen and stock is ample, so that its errors fade with them.
"""

import math
from itertools import pairwise
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.shared_agent import SharedAgent
from fisher_agents.train_extra import train_extra
from fisher_gym.family.features import FEATURES, PRESENT, spaces

with train_extra():
    import torch
    from stable_baselines3.common.distributions import DiagGaussianDistribution
    from stable_baselines3.common.policies import ActorCriticPolicy
    from torch import Tensor, nn

_ACTIVATIONS = {nn.ReLU: "relu", nn.Tanh: "tanh"}
_LAYERS = {"pi": [32, 32], "vf": [32, 64]}
_LOG_STD = math.log(0.025)
_CORRECTIONS = ("guard", "usual", "captive", "excess", "scarcity", "thin", "unsold")
_CORRECTION_SCALE = 0.3  # so that the actor moves more slowly than the critic, at one rate


class SharedPolicy(ActorCriticPolicy):
    """One network for all goods, as in `PPO(SharedPolicy, envs)` on `FisherMarketFamily-v0`.

    It acts on any number of goods. Padding changes no action, probability, entropy or value, and
    is dropped before the first layer. Untrained, it posts the env's `suggested` action, or action 0
    if the features are not that env's.

    Args:
        observation_space: A row of features for each good. Column 0 is 1, or 0 for padding.
        action_space: A number for each good.
        lr_schedule: The learning rate, as SB3 passes it.
        net_arch: The widths of the hidden layers, as one list or under `pi` and `vf`. The critic's
            last layer works on the mean over goods, unless it is the only one.
        activation_fn: `torch.nn.ReLU` or `torch.nn.Tanh`.
        log_std_init: The log of the first exploration noise.
        from_suggested: If false, it starts at action 0, and learns a gain on every feature.
        **keywords: The rest of `ActorCriticPolicy`'s, such as `optimizer_kwargs`.
    """

    any_goods = True  # tells `compare` not to pad

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        lr_schedule: Any,
        net_arch: Any = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        log_std_init: float = _LOG_STD,
        from_suggested: bool = True,
        **keywords: Any,
    ) -> None:
        shape = observation_space.shape or ()
        if len(shape) != 2 or shape[:1] != action_space.shape:
            raise ValueError(
                "SharedPolicy needs a row of features and an action for each good, as in "
                f"FisherMarketFamily-v0, not {observation_space} and {action_space}. For one "
                "market, give that env family=[market]."
            )
        if activation_fn not in _ACTIVATIONS:
            raise ValueError(f"activation_fn is torch.nn.ReLU or Tanh, not {activation_fn}.")
        if keywords.get("use_sde"):
            raise ValueError("SharedPolicy sets its own noise, so it cannot take use_sde.")
        layers = _LAYERS if net_arch is None else net_arch
        layers = _LAYERS | layers if isinstance(layers, dict) else dict.fromkeys(_LAYERS, layers)
        if not all(layers.values()):
            raise ValueError(f"net_arch needs a layer or more under pi and vf, not {net_arch}.")
        self.from_suggested = from_suggested and observation_space == spaces(shape[0])[0]
        keywords |= {"activation_fn": activation_fn, "log_std_init": log_std_init}
        super().__init__(observation_space, action_space, lr_schedule, layers, **keywords)
        if type(self.features_extractor).__name__ != "FlattenExtractor":
            raise ValueError("SharedPolicy reads the rows themselves, so it takes no extractor.")

    @property
    def critic_target(self) -> NoReturn:
        """What an off-policy algorithm asks for first."""
        raise ValueError("SharedPolicy serves PPO and A2C. For SAC or TD3, use 'MlpPolicy'.")

    actor_target = critic_target

    def _build(self, lr_schedule: Any) -> None:
        layers: Any = self.net_arch
        inputs = (self.observation_space.shape or ())[-1]
        actor = _Corrector if self.from_suggested else _Actor
        self.actor = actor([inputs, *layers["pi"]], self.activation_fn(), self.log_std_init)
        self.critic = _Critic([inputs, *layers["vf"]], self.activation_fn)
        keywords: Any = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"from_suggested": self.from_suggested}

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Return actions, values and the actions' log probabilities."""
        goods = _Goods(obs)
        noise = _Noise(goods, *self.actor(goods))
        actions = noise.get_actions(deterministic)
        return actions, self.critic(goods), noise.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return values, the actions' log probabilities, and entropies."""
        goods = _Goods(obs)
        noise = _Noise(goods, *self.actor(goods))
        return self.critic(goods), noise.log_prob(actions), noise.entropy()

    def get_distribution(self, obs: Any) -> "_Noise":
        """Return the law of the actions."""
        goods = _Goods(obs)
        return _Noise(goods, *self.actor(goods))

    def predict_values(self, obs: Any) -> Tensor:
        """Return the critic's values."""
        return self.critic(_Goods(obs))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        """Return the action for an observation or a batch of them, with any number of goods."""
        seen = torch.tensor(np.asarray(observation, np.float32), device=self.device)
        inputs = self.actor.own[0].in_features
        if seen.ndim not in (2, 3) or seen.shape[-1] != inputs:
            raise ValueError(f"Each good needs {inputs} features, not shape {tuple(seen.shape)}.")
        with torch.no_grad():
            actions = self._predict(seen.reshape(-1, *seen.shape[-2:]), deterministic)
        return actions.clamp(-1, 1).reshape(seen.shape[:-1]).cpu().numpy(), state

    def agent(self, env: Any) -> SharedAgent:
        """Return a copy of the actor that prices a `FisherMarket-v0` env without torch."""
        return SharedAgent(env, *self.actor_in_numpy())

    def actor_in_numpy(self) -> tuple[Arrays, dict[str, Any]]:
        """Return a copy of the actor's weights, and the config of a `SharedActor`."""
        weights = {
            name: x.detach().cpu().numpy().copy() for name, x in self.actor.weights().items()
        }
        return weights, {"activation": _ACTIVATIONS[self.activation_fn]}


class _Goods:
    """The goods that are present in a batch of observations, as the rows of one table.

    Attributes:
        features: That table.
        places: Each good's place among all the batch's rows, padding included.
        market: The observation that each good belongs to.
        counts: Each observation's number of goods, as a column.
    """

    def __init__(self, observations: Tensor) -> None:
        self.shape = observations.shape[:2]
        present = observations[..., PRESENT].contiguous()
        self.places = present.flatten().nonzero().flatten()
        self.features = observations.flatten(0, 1).index_select(0, self.places).float()
        self.counts = present.sum(1, keepdim=True).float()
        if not ((self.features[:, PRESENT] == 1).all() and self.counts.all()):
            raise ValueError(
                "SharedPolicy needs column 0 to be 1 for a good and 0 for padding. The features "
                "are scaled already, so give VecNormalize norm_obs=False."
            )
        self.market = self.places.div(self.shape[1], rounding_mode="floor")
        sizes = self.counts.flatten().long()
        self._rows, self._starts = torch.arange(len(self.places)).to(sizes), sizes.cumsum(0) - sizes

    def summed(self, by_good: Tensor) -> Tensor:
        """Return each market's sum, without a gradient. `index_add` is several times slower."""
        rows = by_good.detach().contiguous()
        return nn.functional.embedding_bag(self._rows, rows, self._starts, mode="sum")

    def mean(self, by_good: Tensor) -> Tensor:
        """Return each market's mean of its goods' rows."""
        return _Sum.apply(by_good, self) / self.counts


class _Sum(torch.autograd.Function):
    """From a row for each good to their sum for each market."""

    @staticmethod
    def forward(context: Any, by_good: Tensor, goods: _Goods) -> Tensor:
        context.goods = goods
        return goods.summed(by_good)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return gradient.index_select(0, context.goods.market), None


class _Spread(torch.autograd.Function):
    """From a row for each market to a copy for each of its goods."""

    @staticmethod
    def forward(context: Any, by_market: Tensor, goods: _Goods) -> Tensor:
        context.goods = goods
        return by_market.index_select(0, goods.market)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return context.goods.summed(gradient), None


class _Actor(nn.Module):
    def __init__(
        self, widths: list[int], activation: nn.Module, log_std: float, gains: int | None = None
    ) -> None:
        super().__init__()
        self.own: Any = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.pooled = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairwise(widths[1:]))
        self.gains = nn.Linear(widths[-1], gains or widths[0])
        self.log_std = nn.Linear(widths[-1], 1)
        self.activation = activation
        for parameter in (*self.gains.parameters(), self.log_std.weight):
            nn.init.zeros_(parameter)
        nn.init.constant_(self.log_std.bias, log_std)

    def forward(self, goods: _Goods) -> tuple[Tensor, Tensor]:
        """Return the mean and the log standard deviation of each good's action."""
        h = self._hidden(goods)
        return (self.gains(h) * goods.features).sum(1), self.log_std(h).flatten()

    def weights(self) -> dict[str, Tensor]:
        """Return the weights of a `SharedActor`."""
        return {name: x for name, x in self.named_parameters() if not name.startswith("log_std")}

    def _hidden(self, goods: _Goods) -> Tensor:
        h = self.activation(self.own[0](goods.features))
        for own, pooled in zip(self.own[1:], self.pooled, strict=True):
            h = self.activation(own(h).add_(_Spread.apply(pooled(goods.mean(h)), goods)))
        return h


class _Corrector(_Actor):
    """An actor that adds small corrections to the suggested action."""

    def __init__(self, widths: list[int], activation: nn.Module, log_std: float) -> None:
        super().__init__(widths, activation, log_std, gains=len(_CORRECTIONS))
        self._first_log_std, self._suggested = log_std, FEATURES.index("suggested")
        self._columns = [FEATURES.index(name) for name in _CORRECTIONS]

    def forward(self, goods: _Goods) -> tuple[Tensor, Tensor]:
        h, x = self._hidden(goods), goods.features
        correction = _CORRECTION_SCALE * (self.gains(h) * x[:, self._columns]).sum(1)
        log_std = self.log_std(h).flatten()
        if correction.requires_grad:
            # A mean's gradient has noise in proportion to 1/σ, so the quietest goods would drown
            # out the rest. This weights each by its σ, and leaves the action as it is.
            weight = (log_std.detach() - self._first_log_std).exp()
            correction.register_hook(lambda gradient: gradient * weight)
        return x[:, self._suggested] + correction, log_std

    def weights(self) -> dict[str, Tensor]:
        weights = super().weights()
        for name in ("gains.weight", "gains.bias"):
            own = weights[name].detach()
            weights[name] = own.new_zeros(len(FEATURES), *own.shape[1:])
            weights[name][self._columns] = _CORRECTION_SCALE * own
        weights["gains.bias"][self._suggested] = 1
        return weights


class _Critic(nn.Module):
    def __init__(self, widths: list[int], activation: type[nn.Module]) -> None:
        super().__init__()
        layers = [nn.Sequential(nn.Linear(*pair), activation()) for pair in pairwise(widths)]
        by_good = max(len(layers) - 1, 1)
        self.by_good = nn.Sequential(*layers[:by_good])
        self.by_market = nn.Sequential(*layers[by_good:], nn.Linear(widths[-1], 1))

    def forward(self, goods: _Goods) -> Tensor:
        return self.by_market(goods.mean(self.by_good(goods.features)))


class _Noise(DiagGaussianDistribution):
    """Independent Gaussians for the goods that are present. The padding's action is 0."""

    def __init__(self, goods: _Goods, mean: Tensor, log_std: Tensor) -> None:
        super().__init__(goods.shape[1])
        self._goods = goods
        self.distribution = torch.distributions.Normal(mean, log_std.exp())

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._total(self.distribution.log_prob(actions.flatten()[self._goods.places]))

    def entropy(self) -> Tensor:
        return self._total(self.distribution.entropy())

    def sample(self) -> Tensor:
        return self._padded(self.distribution.rsample())

    def mode(self) -> Tensor:
        return self._padded(self.distribution.mean)

    def _total(self, by_good: Tensor) -> Tensor:
        return by_good.new_zeros(self._goods.shape[0]).index_add(0, self._goods.market, by_good)

    def _padded(self, by_good: Tensor) -> Tensor:
        blank = by_good.new_zeros(self._goods.shape.numel())
        return blank.index_copy(0, self._goods.places, by_good).view(self._goods.shape)
