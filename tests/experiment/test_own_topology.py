from pathlib import Path

import pytest

from mcp_lab import load_study, replay, run, vary
from mcp_lab.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples/own_topology"
ALONE = "def mine(e):\n    me = e.open()\n    return e.finish(me, e.work(me, e.plan.steps))\n"


def alone(episode):
    context = episode.open()
    return episode.finish(context, episode.work(context, episode.plan.steps))


def test_a_function_meets_the_same_faults_as_the_design_that_it_copies():
    episodes = run(vary(load_study(trials=10), topologies={"single": None, "mine": alone}))
    ours, theirs = (arm.drop(columns="topology").values.tolist() for _, arm in episodes.groupby("topology"))
    assert ours == theirs


def test_the_example_succeeds_without_faults_and_replays():
    study = load_study(EXAMPLE, trials=3)
    assert set(run(vary(study, {"fault_scale": 0}))["outcome"]) == {"success"}
    row = run(study).query("topology == 'escalate' and handoffs > 0").iloc[0].to_dict()
    again = replay(study, "escalate", row["task"], row["trial"])
    assert {key: again[key] for key in row} == row


@pytest.fixture
def command(tmp_path, capsys):
    def run_with(source, address="topology.py:mine"):
        (tmp_path / "topology.py").write_text(source)
        (tmp_path / "study.yaml").write_text(f"trials: 1\ntopologies:\n  mine: {{function: '{address}'}}")
        return main(["run", str(tmp_path / "study.yaml")]), *capsys.readouterr()

    return run_with


def test_it_may_import_a_neighbour_and_print(command, tmp_path):
    (tmp_path / "a_neighbour.py").write_text(ALONE)
    source = (
        "import a_neighbour\ndef mine(episode):\n    print('chatter')\n    return a_neighbour.mine(episode)"
    )
    status, out, err = command(source)
    assert (status, "chatter" in out, "chatter" in err) == (0, False, True)


@pytest.mark.parametrize(
    ("source", "address", "said"),
    [
        (ALONE, "topolgy.py:mine", "did you mean 'topology.py'?"),
        (ALONE, "topology.py:mien", "did you mean 'mine'?"),
        ("def mine(:", "topology.py:mine", "SyntaxError"),
        ("raise SystemExit(0)", "topology.py:mine", "SystemExit"),
        (
            "def mine(e):\n    1 / 0",
            "topology.py:mine",
            "ZeroDivisionError: division by zero (topology.py, line 2)",
        ),
        ("def mine(e):\n    raise SystemExit(0)", "topology.py:mine", "SystemExit"),
        ("def mine(): pass", "topology.py:mine", "takes 0 positional arguments"),
        ("def mine(e): pass", "topology.py:mine", "must end with `return episode.finish"),
        ("def mine(e): return e.finish(e.open(), True)", "topology.py:mine", "a reason in words"),
    ],
)
def test_its_mistakes_are_reported_as_the_studys(command, source, address, said):
    status, out, err = command(source, address)
    assert (status, out) == (2, "")
    assert "study.yaml: topologies.mine" in err
    assert said in err
