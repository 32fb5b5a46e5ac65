"""Scores policies on common episodes, batch by batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.recorder import Recorder, Tracer
from fisher_gym.evaluation.metrics import Metrics, check_names, measured
from fisher_gym.evaluation.rollout import Episodes, Outcome, rollout
from fisher_gym.evaluation.scores import Scores
from fisher_gym.evaluation.traces import tracer_of, traces
from fisher_gym.evaluation.workers import Workers


@dataclass(frozen=True)
class Extras:
    """The scores that cost time in play. By default, there are none."""

    everyday: bool = False
    metrics: Metrics = field(default_factory=dict)

    def recorders(self, problem: Problem) -> tuple[Recorder | None, Tracer | None]:
        """Return new recorders for the everyday scores and for the metrics, where one is needed."""
        everyday = problem.everyday_recorder() if self.everyday else None
        return everyday, tracer_of(problem) if self.metrics else None


_ALONE, NO_EXTRAS = Workers(), Extras()


def episodes_needed(problem: Problem) -> int:
    """Return the fewest episodes that give an interval, or 0 if no large arrival is rare."""
    jumps = problem.jumps()
    return 0 if jumps is None else jumps.episodes_needed()


class Scorer:
    """Scores policies on fixed episodes of a problem, whose optima it finds once."""

    def __init__(self, problem: Problem, episodes: Episodes, workers: Workers = _ALONE) -> None:
        self.problem, self.episodes = problem, episodes
        solves = [partial(problem.optimum, batch.keys) for batch in episodes.batches(problem)]
        self.optimum = np.concatenate(list(workers.run("Solving in hindsight", solves)))
        self._unseen, self._needed = problem.one_overuse(), episodes_needed(problem)

    def score(self, policy: Policy, first: int | None = None) -> Scores:
        """Return one policy's scores, on all the episodes or on the `first` ones."""
        (scores,) = self.score_all({type(policy).__name__: [policy]}, first=first).values()
        return scores

    def score_all(
        self,
        runs: Mapping[str, Sequence[Policy]],
        workers: Workers = _ALONE,
        first: int | None = None,
        extras: Extras = NO_EXTRAS,
    ) -> dict[str, Scores]:
        """Return the scores of each label, which has a policy for each of its training seeds."""
        problem, size = self.problem, first or len(self.episodes)
        episodes = Episodes(self.episodes.seed, self.episodes.split, 0, size)
        recorders = [recorder for recorder in extras.recorders(problem) if recorder]
        plays = [
            (label, run, policy, batch)
            for label, policies in runs.items()
            for run, policy in enumerate(policies)
            for batch in episodes.batches(problem, policy, recorders)
        ]
        calls = [partial(_play, problem, extras, label, policy, b) for label, _, policy, b in plays]
        outcomes, setting = workers.run("Playing episodes", calls), problem.setting("observation")
        kinds = problem.everyday, list(extras.metrics)
        scores = {
            label: Scores((len(runs[label]), size), self._unseen, self._needed, *kinds)
            for label in runs
        }
        for (outcome, own), (label, run, _, batch) in zip(outcomes, plays, strict=True):
            best = self.optimum[batch.start : batch.stop]
            usual = problem.scores(outcome.totals, outcome.observation, best)
            if own:
                check_names(own, usual, problem)
            scores[label].add(run, batch, usual | own)
            scores[label].seconds += outcome.seconds
            scores[label].decisions += int(setting.steps_taken(outcome.observation).sum())
        return scores


def _play(
    problem: Problem, extras: Extras, label: str, policy: Policy, batch: Episodes
) -> tuple[Outcome, dict[str, Floats]]:
    """Return a batch's outcome and its metrics. Its traces never leave the worker."""
    everyday, tracer = extras.recorders(problem)
    try:
        outcome = rollout(problem, policy, batch, recorders=[r for r in (everyday, tracer) if r])
    except ValueError as error:
        raise ValueError(f"Policy {label!r} failed. {error}") from error
    if everyday:
        outcome = replace(outcome, totals={**outcome.totals, **everyday.result()})
    if tracer is None:
        return outcome, {}
    each = traces(tracer, outcome.observation, problem.step_noun)
    return outcome, measured(extras.metrics, each, batch.numbers.tolist(), label)
