"""The order and the look of policies, which keep a default row and its tuned row together."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fisher_gym.core.problem import Problem
from fisher_gym.core.rendering import styles
from fisher_gym.evaluation.policy_names import Family, family, is_tuned

_MARKERS = "osD^vP<X>p*"


class Lineup:
    """Policies in groups of one family, each group at the place of its best member.

    Attributes:
        families: The family of each label that has one.
        groups: The labels of each group, with the default before the tuned.
        labels: All the labels, in that order.
    """

    def __init__(self, ranking: Iterable[str], given: Mapping[str, Any], problem: Problem) -> None:
        self.tuned = {label for label in given if is_tuned(given[label], problem)}
        self.families: dict[str, Family] = {}
        groups: dict[str, list[str]] = {}
        for label in ranking:
            if found := family(given.get(label), problem):
                self.families[label] = found
            kin = (other for other, theirs in self.families.items() if theirs == found)
            groups.setdefault(next(kin, label), []).append(label)
        self.groups = [sorted(group, key=self.tuned.__contains__) for group in groups.values()]
        self.labels = [label for group in self.groups for label in group]

    def look(self, label: str) -> dict[str, Any]:
        """Return a colour and a marker per group, hollow for a default that has a tuned twin."""
        i, group = next((i, group) for i, group in enumerate(self.groups) if label in group)
        colour = styles.COLOURS[i % len(styles.COLOURS)]
        hollow = label not in self.tuned and not self.tuned.isdisjoint(group)
        return {
            "color": colour,
            "marker": _MARKERS[i % len(_MARKERS)],
            "markerfacecolor": "white" if hollow else colour,
            "linestyle": "--" if hollow else "-",
        }

    def legend(self, figure: Figure, lines: bool) -> None:
        """Name the looks under a figure, and make it taller by as much."""
        plain: dict[str, Any] = {} if lines else {"linestyle": "none"}
        handles = [Line2D([], [], **self.look(label) | plain) for label in self.labels]
        rows = styles.legend(figure, handles, self.labels)
        figure.set_figheight(figure.get_figheight() + 0.18 * rows)
