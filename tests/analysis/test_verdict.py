import pytest

from mcp_lab import InputError, decide, load_study, run, vary
from mcp_lab.analysis.robustness import ranges
from mcp_lab.faults import Faults


def study(settings=(), trials=100, rival="supervisor", open_ranges=()):
    """One task whose only fault is a loop, which fresh workers end. Ranges are closed unless given."""
    faults = dict.fromkeys(Faults.model_fields, 0) | {"loop": 0.2}
    base = {"task_sets": [], "tasks": load_study().all_tasks()[:1], "faults": faults}
    made = vary(load_study(trials=trials), base | dict(settings), topologies=["single", rival])
    values = made.parameters()
    ends = {key: (values[key], values[key]) for key in ranges(made)} | dict(open_ranges)
    return vary(made, {"evidence": {key: {"range": pair} for key, pair in ends.items()}})


def verdict_on(made):
    return decide(made, run(made))


def test_switch_when_the_gain_is_large_and_keeps_its_sign():
    made = study(open_ranges={"faults.loop": (0.1, 0.3)})
    episodes = run(made)
    verdict = decide(made, episodes)
    (comparison,) = verdict.comparisons
    assert str(verdict).endswith("Verdict: switch from single to supervisor.")
    assert [(each.parameter, each.value) for each in comparison.stresses] == [
        ("faults.loop", 0.1),
        ("faults.loop", 0.3),
    ]
    totals = episodes.assign(failed=episodes["outcome"] != "success").groupby("topology")[
        ["failed", "dollars"]
    ]
    extra = totals.sum().loc["supervisor"] - totals.sum().loc["single"]
    assert comparison.gap.value == pytest.approx(extra["failed"] / 100)
    assert comparison.dollars_per_failure_avoided.value == pytest.approx(extra["dollars"] / -extra["failed"])


def test_a_gain_that_flips_inside_a_range_names_the_parameter():
    verdict = verdict_on(study(open_ranges={"faults.loop": (0.1, 0.3), "faults.handoff_loss": (0, 0.9)}))
    (comparison,) = verdict.comparisons
    assert (verdict.decision, verdict.topology) == ("cannot tell", "supervisor")
    assert comparison.gap.high < -0.02
    assert comparison.reason.startswith("Measure faults.handoff_loss")
    assert "turns into a loss" in comparison.reason
    assert "faults.loop" not in comparison.reason


def test_a_gain_that_vanishes_inside_a_range_is_no_switch():
    (comparison,) = verdict_on(study(open_ranges={"faults.loop": (0, 0.3)})).comparisons
    assert comparison.decision == "cannot tell"
    assert "at 0 these trials show no gain" in comparison.reason


def test_stay_when_a_real_gain_is_below_the_minimum():
    verdict = verdict_on(study({"verdict.minimum_gain": "90%"}))
    assert verdict.comparisons[0].gap.high < 0
    assert verdict.sentence == "stay with single"


def test_stay_when_the_baseline_is_better():
    verdict = verdict_on(study({"verdict.baseline": "supervisor"}))
    assert verdict.sentence == "stay with supervisor"
    assert verdict.comparisons[0].dollars_per_failure_avoided is None


def test_too_few_trials_say_how_many_would_settle_it():
    (comparison,) = verdict_on(study(trials=2)).comparisons
    assert comparison.decision == "cannot tell"
    assert "trials would settle it" in comparison.reason


def test_episodes_of_another_study_are_refused():
    with pytest.raises(InputError, match="and the study is of"):
        decide(study(), run(study(trials=2, rival="pipeline")))
