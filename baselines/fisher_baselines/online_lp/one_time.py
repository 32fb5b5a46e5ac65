"""Agrawal, Wang and Ye's one-time learning algorithm."""

from fisher_baselines.online_lp.dynamic import DynamicLearning


class OneTimeLearning(DynamicLearning):
    """Watch `t = εn` orders, price them once with capacity `(1 − ε)·(t/n)·c`, and keep that."""

    def schedule(self, t: int) -> tuple[float, int]:
        return self.epsilon, self.setting.n
