"""Switch, stay or cannot tell: each topology against the study's baseline."""

from dataclasses import dataclass, field
from textwrap import fill

import pandas as pd

from mcp_lab.analysis import formats
from mcp_lab.analysis.estimates import STATED_EFFECT, gap, per_failure_avoided, trials_needed
from mcp_lab.analysis.robustness import Stress, stress
from mcp_lab.analysis.statistics import Estimate
from mcp_lab.analysis.summary import arms_of, resampling
from mcp_lab.errors import InputError
from mcp_lab.experiment.progress import progress
from mcp_lab.experiment.study import Study


@dataclass(frozen=True)
class Comparison:
    topology: str
    decision: str
    reason: str
    gap: Estimate
    """Its failure rate minus the baseline's."""
    dollars_per_failure_avoided: Estimate | None
    stresses: list[Stress] = field(repr=False)

    def __str__(self) -> str:
        cost = self.dollars_per_failure_avoided
        price = "No gain is established, so none is priced."
        if cost:
            price = f"Extra cost per failure avoided: ${formats.interval(cost, '.3f')}."
        gap = f"Failure rate {formats.points(self.gap)} points."
        return f"{self.topology}: {self.decision}. {gap} {price} {self.reason}"


@dataclass(frozen=True)
class Verdict:
    decision: str
    """One of "switch", "stay" and "cannot tell"."""
    topology: str
    """The one to switch to, to stay with, or that may yet prove better."""
    baseline: str
    comparisons: list[Comparison]

    @property
    def sentence(self) -> str:
        if self.decision == "switch":
            return f"switch from {self.baseline} to {self.topology}"
        if self.decision == "stay":
            return f"stay with {self.baseline}"
        return f"cannot tell whether {self.topology} is worth leaving {self.baseline} for"

    def __str__(self) -> str:
        lines = [
            fill(str(each), 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
            for each in self.comparisons
        ]
        return "\n".join([f"Against {self.baseline}:", *lines, "", f"Verdict: {self.sentence}."])


def decide(study: Study, episodes: pd.DataFrame) -> Verdict:
    """The verdict on a study's episodes. A gain that looks large enough is run again under stress."""
    by_name = arms_of(study, episodes)
    if len(by_name) < 2:
        raise InputError("a verdict needs a study with two or more topologies")
    tasks = {task.id for task in study.all_tasks()}
    if set(episodes["task"].unique()) != tasks or len(by_name[study.baseline]) != len(tasks) * study.trials:
        raise InputError("a verdict needs all of the study's episodes, and these have other tasks or trials")
    comparisons = [_compare(study, name, by_name) for name in study.topologies if name != study.baseline]
    for decision in ("switch", "cannot tell"):
        if found := [each for each in comparisons if each.decision == decision]:
            best = min(found, key=lambda each: each.gap.value)
            return Verdict(decision, best.topology, study.baseline, comparisons)
    return Verdict("stay", study.baseline, study.baseline, comparisons)


def _compare(study: Study, topology: str, by_name: dict[str, pd.DataFrame]) -> Comparison:
    arm, baseline, over = by_name[topology], by_name[study.baseline], resampling(study)
    rivals, minimum = len(by_name) - 1, study.verdict.minimum_gain
    difference = gap(arm, baseline, over=over, comparisons=rivals)
    cost = per_failure_avoided(arm, baseline, over=over) if difference.high < 0 else None
    bar = f"the minimum gain of {_points(minimum)}"

    if -difference.low <= minimum:
        return Comparison(topology, "stay", f"At these rates it does not reach {bar}.", difference, cost, [])
    if -difference.high <= minimum:
        remedy = (
            "Add tasks to the families." if over == "tasks" else _more_trials(study, arm, baseline, rivals)
        )
        return Comparison(
            topology, "cannot tell", f"The interval spans {bar}. {remedy}", difference, cost, []
        )

    stresses = []
    with progress(f"Stressing {topology}", "settings") as shown:
        for each in stress(study, topology, over):
            stresses.append(each)
            shown.update()
    doubts = sorted((each for each in stresses if each.gap.high >= 0), key=lambda each: -each.gap.value)
    if not doubts:
        reason = f"It exceeds {bar}, and keeps its sign across the range of every fault and behaviour."
        return Comparison(topology, "switch", reason, difference, cost, stresses)
    return Comparison(topology, "cannot tell", _what_to_measure(doubts), difference, cost, stresses)


def _what_to_measure(doubts: list[Stress]) -> str:
    worst = doubts[0]
    others = [name for name in dict.fromkeys(each.parameter for each in doubts) if name != worst.parameter]
    finding = "the gain turns into a loss" if worst.gap.low > 0 else "these trials show no gain"
    return (
        f"Measure {worst.parameter}, and state its range as evidence: at {worst.value:g} {finding}, "
        f"with a gap of {formats.points(worst.gap)} points."
        + (" More trials may show one." if worst.gap.value < 0 else "")
        + (f" Also in doubt: {', '.join(others)}." if others else "")
    )


def _points(share: float) -> str:
    return f"{share * 100:g} point{'' if share == 0.01 else 's'}"


def _more_trials(study: Study, arm: pd.DataFrame, baseline: pd.DataFrame, rivals: int) -> str:
    """The first of a falling series of stated margins that would take more trials than were run."""
    margin = STATED_EFFECT
    while (needed := trials_needed(arm, baseline, margin, rivals)) <= study.trials:
        margin /= 2
    return f"{needed:,} trials would settle it, unless the gain is within {_points(margin)} of the minimum."
