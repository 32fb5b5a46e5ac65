"""A step of each env, against CartPole and against the same market written by hand."""

import gymnasium as gym
import numpy as np
from harness import race, show, stepping
from peers import BatchedNumPy, Constants, PlainEnv, jax_episode

import fisher_gym

N = 200


def single(env_id, steps=40_000):
    """Return work that steps an env made by `gym.make`, resets included, on varied actions."""
    env = gym.make(env_id)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(1000)]
    if env_id == "FisherMarket-v0":
        actions = list(prices(5).reshape(1000, -1))

    def work():
        for _ in range(steps // len(actions)):
            for action in actions:
                _, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    env.reset()
        return steps

    return work


def prices(batch, steps=N):
    """Return prices near the reference, different at each step and in each env."""
    r = Constants().r
    return r * np.random.default_rng(0).lognormal(0.1, 0.2, (steps, batch, len(r)))


def pricing(env, batch, steps):
    """Return work that steps a batch on prices near the reference."""
    return stepping(env, prices(batch, 8), steps)


def native(batch, **keywords):
    """Return our vector env, reset."""
    env = gym.make_vec("FisherMarket-v0", num_envs=batch, **keywords)
    env.reset(seed=0)
    return env


def check_peers():
    """Give every peer our buyers, and require our observations and rewards."""
    import jax

    env, k, actions = native(8, reveal_buyer=True), Constants(), prices(8)
    steps = [env.step(action) for action in actions]
    revealed = np.array([step[4]["utilities"] for step in steps])
    types = (revealed[:, :, None] == k.u).all(axis=3).argmax(axis=2)
    batched, plain = BatchedNumPy(8), PlainEnv()
    plain.reset(seed=0)
    plain.types = types[:, 0]
    scanned = jax_episode(8)(jax.random.key(0), actions, types)
    for t, ours in enumerate(steps):
        results = batched.step(actions[t], types[t]), plain.step(actions[t, 0])
        for i in (0, 1):
            np.testing.assert_allclose(results[0][i], ours[i], atol=1e-9)
            np.testing.assert_allclose(results[1][i], ours[i][0], atol=1e-9)
            np.testing.assert_allclose(scanned[i][t], ours[i], atol=1e-9)


def scanning(batch):
    """Return work that runs an episode of the batch in JAX, compiled already."""
    import jax

    run, actions = jax_episode(batch), jax.numpy.array(prices(batch, 8))
    key = jax.random.key(0, impl="rbg")  # the quicker of its generators here

    def work():
        jax.block_until_ready(run(key, actions))
        return N * batch

    work()
    return work


def writing(batch, steps):
    """Return work that only writes as many bytes as a step returns, into fresh arrays."""
    problem = native(1).problem
    numbers = batch * (problem.frame_width + problem.observation_space.shape[0])

    def work():
        for _ in range(steps):
            np.full(numbers, 1.0)
        return steps * batch

    return work


def variations():
    """Return each variation's env keywords."""
    base = fisher_gym.Market.load("default")
    fields, q = base.to_dict(), base.probabilities
    rng = np.random.default_rng(0)
    return {
        "Cobb–Douglas": {"market": base.replace(utility="cobb-douglas")},
        "Leontief": {"market": base.replace(utility="leontief")},
        "CES, ρ = 0.3": {"market": base.replace(utility="ces", rho=0.3)},
        "hard stock": {"stock": "hard"},
        "whole units": {"whole_units": True},
        "drift": {"market": fields | {"probabilities": [q, q[::-1]]}},
        "continuous buyers": {"market": "uniform"},
        "1,000 types": {"market": {"supply": 8, "budgets": 5, "utilities": rng.random((1000, 5))}},
        "1,000,000 types": {
            "market": {"supply": 8, "budgets": 5, "utilities": rng.random((1_000_000, 5))}
        },
    }


def rows():
    """Yield the results, in time per step of one env."""
    check_peers()
    cartpole = single("CartPole-v1")
    yield race("`FisherMarket-v0` / CartPole", single("FisherMarket-v0"), cartpole, 2)
    yield race("`FisherMarketScaled-v0` / CartPole", single("FisherMarketScaled-v0"), cartpole, 1.5)
    for batch, steps, target in ((256, 4020, 4), (4096, 402, 3)):
        ours, peer = (pricing(env, batch, steps) for env in (native(batch), BatchedNumPy(batch)))
        yield race(f"{batch:,} envs / batched NumPy", ours, peer, target)
    yield race("4,096 envs / JAX `scan`", ours, scanning(4096), 2)
    sync = gym.vector.SyncVectorEnv([PlainEnv] * 4096)
    sync.reset(seed=0)
    yield race("4,096 envs / `SyncVectorEnv` of a NumPy env", ours, pricing(sync, 4096, 3), 200)
    sync = native(4096, vectorization_mode="sync")
    yield race("4,096 envs / `SyncVectorEnv` of our env", ours, pricing(sync, 4096, 3), 200)
    yield race("4,096 envs / only writing their outputs", ours, writing(4096, 402), None)
    for name, keywords in variations().items():
        varied = pricing(native(4096, **keywords), 4096, 402)
        yield race(f"{name} / the linear market, 4,096 envs", varied, ours, 0.25)


if __name__ == "__main__":
    show(rows())
