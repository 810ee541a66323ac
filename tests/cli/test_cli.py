import json
import subprocess
import sys

import pytest

import mcp_lab
from mcp_lab.cli import main


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("run --trails 5", "did you mean --trials?"),
        ("run --trials 0", "trials"),
        ("run --trials many", "--trials"),
        ("run --jobs 0", "--jobs must be at least 1"),
        ("run --seed -1", "seed"),
        ("run --topology superviser", "did you mean 'supervisor'?"),
        ("run --set faults.lop=0.1", "did you mean 'loop'?"),
        ("run --set faults.loop=16", "16%"),
        ("run --set faults.loop=-0.1", "between 0 and 1"),
        ("run --set faults.loop", "KEY=VALUE"),
        ("run missing.yaml", "missing.yaml"),
        ("book --trials 0", "trials"),
        ("replay --topology single --task sales-travl --trial 0", "did you mean 'sales-travel'?"),
        ("replay --topology single", "--task"),
        ("rnu", "run"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(command, said, capsys):
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert said in err


def test_set_and_topology_reach_the_run(capsys):
    command = "run --trials 3 --set fault_scale=0 --topology single --topology single_retry --json"
    assert main(command.split()) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert [(row["topology"], row["success"]) for row in summary] == [("single", 18), ("single_retry", 18)]


def test_help_imports_no_scientific_library():
    code = "import sys, mcp_lab.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pydantic"} & set(loaded)


def test_every_public_name_resolves():
    assert [getattr(mcp_lab, name).__name__ for name in mcp_lab.__all__] == mcp_lab.__all__
