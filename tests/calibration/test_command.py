import json

import pytest

from mcp_lab import load_study
from mcp_lab.cli import main


@pytest.fixture
def log(tmp_path, chat):
    messages = chat(("SECRET", {"SECRET": 1}, "Error SECRET"), ("SECRET", {}, "SECRET"))
    path = tmp_path / "log.jsonl"
    rows = [{"task": f"SECRET{n}", "model": "SECRET", "messages": messages[: 1 + n % 6]} for n in range(30)]
    path.write_text("\n".join(map(json.dumps, rows)) + "\nSECRET\n")
    return str(path)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_the_study_loads_and_nothing_is_copied(log, tmp_path, capsys, options):
    out = tmp_path / "new/study.yaml"
    assert main(["calibrate", log, "--out", str(out), *options]) == 0
    printed = capsys.readouterr()
    assert "SECRET" not in printed.out + printed.err + out.read_text()
    assert "line 31" in printed.err
    assert not options or json.loads(printed.out)["skipped"] == 1
    study = load_study(out)
    cascade = study.evidence["faults.cascade"]
    assert (cascade.basis, cascade.events, cascade.out_of) == ("measured", 20, 20)
    assert study.faults.wrong_tool == load_study().faults.wrong_tool
    assert study.evidence["faults.wrong_tool"].basis == study.evidence["faults.loop"].basis == "assumed"


def test_only_its_own_unedited_study_is_replaced(log, tmp_path, capsys):
    out = tmp_path / "study.yaml"
    assert main(["calibrate", log, "--out", str(out)]) == main(["calibrate", log, "--out", str(out)]) == 0
    edited = out.read_text() + "seed: 1\n"
    out.write_text(edited)
    for target in (out, log, tmp_path):
        assert main(["calibrate", log, "--out", str(target)]) == 2
    assert out.read_text() == edited and "move it away" in capsys.readouterr().err


@pytest.mark.parametrize("pattern", ["(", ""])
def test_a_bad_pattern_is_refused(log, capsys, pattern):
    assert main(["calibrate", log, "--error-pattern", pattern]) == 2
    assert "--error-pattern" in capsys.readouterr().err


def test_no_episode_is_an_error_and_writes_nothing(tmp_path, capsys):
    (tmp_path / "other.json").write_text('{"a": 1}')
    assert main(["calibrate", str(tmp_path), "--out", str(tmp_path / "study.yaml")]) == 2
    assert "no episode found" in capsys.readouterr().err and not (tmp_path / "study.yaml").exists()


def test_an_assumed_onset_that_the_logs_rule_out_is_tried_at_zero(tmp_path, chat, capsys):
    episode = chat(*(("read", {"page": page}, "fine") for page in range(5)))
    (tmp_path / "log.jsonl").write_text(f"{json.dumps({'messages': episode})}\n" * 100)
    assert main(["calibrate", str(tmp_path / "log.jsonl"), "--out", str(tmp_path / "study.yaml")]) == 0
    assert "--set faults.loop=0" in capsys.readouterr().out
    study = load_study(tmp_path / "study.yaml")
    assert (study.evidence["faults.loop"].basis, study.stated_range("faults.loop")) == ("assumed", (0, 0.02))
