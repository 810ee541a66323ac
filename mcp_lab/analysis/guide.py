"""Which designs lead on a family of tasks, ties included, and which one to use."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcp_lab.analysis.break_even import failures
from mcp_lab.analysis.estimates import gap, per_success, rate
from mcp_lab.analysis.statistics import Estimate, alpha_for, resampled_means

Arms = Mapping[str, pd.DataFrame]


class Choice(NamedTuple):
    design: str
    tied: list[str]
    failure_rate: Estimate
    dollars_per_success: Estimate
    regret: float
    """The most by which the intervals allow a tied design to fail less often."""


def leaders(arms: Arms, column: str | None = None) -> list[str]:
    """The design that fails least, or spends least of a column per success, then those tied with it."""

    def level(name: str) -> float:
        successes = (arms[name]["outcome"] == "success").mean()
        return float(
            -successes if not column else arms[name][column].mean() / successes if successes else inf
        )

    best, *rest = sorted(arms, key=level)

    def trails(name: str) -> bool:
        if column:
            return per_success_ratio(arms[name], arms[best], column, "tasks", len(rest)).low > 1
        return gap(arms[name], arms[best], over="tasks", comparisons=len(rest)).low > 0

    return [best, *(name for name in rest if not trails(name))]


def per_success_ratio(
    arm: pd.DataFrame, baseline: pd.DataFrame, column: str, over: str = "trials", comparisons: int = 1
) -> Estimate:
    """What the arm spends for each success over what the baseline does, paired."""
    spent = [side.set_index(["task", "trial"])[column] for side in (arm, baseline)]
    table = pd.concat([*spent, 1 - failures(arm), 1 - failures(baseline)], axis=1)
    means = np.vstack([table.mean(), resampled_means(table, table.index.get_level_values("task"), over)]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = means[0] / means[2] / (means[1] / means[3])
    # A resample without a success says nothing either way, so it widens both ends.
    tail = alpha_for(comparisons) / 2
    low = np.quantile(np.where(np.isnan(ratios), 0, ratios)[1:], tail, method="nearest")
    high = np.quantile(np.where(np.isnan(ratios), inf, ratios)[1:], 1 - tail, method="nearest")
    return Estimate(float(ratios[0]), float(low), float(high))


def choose(arms: Arms) -> Choice:
    """Of the designs that lead on failures, the cheapest for each success."""
    costs = {name: per_success(arms[name], "dollars", "tasks") for name in leaders(arms)}
    design, *tied = sorted(costs, key=lambda name: np.nan_to_num(costs[name].value, nan=inf))
    behind = [gap(arms[design], arms[name], over="tasks", comparisons=len(arms) - 1).high for name in tied]
    return Choice(design, tied, rate(arms[design], over="tasks"), costs[design], max([0.0, *behind]))
