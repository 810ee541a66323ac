import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from mcp_lab import InputError, load_study, replay, run, vary

# Written by the first release. Every later one must open and replay it: never regenerate it.
FORMAT_1 = Path(__file__).with_name("format_1")


def assert_replays(folder):
    study, rows = load_study(folder), pd.read_parquet(folder / "episodes.parquet").to_dict("records")
    assert rows
    for row in rows:
        again = replay(study, row["topology"], row["task"], row["trial"])
        assert {column: again[column] for column in row} == row


@pytest.fixture
def project(tmp_path):
    return Path(shutil.copytree(FORMAT_1, tmp_path / "project"))


def test_a_format_1_folder_opens_and_replays():
    assert_replays(FORMAT_1 / "run")


def test_the_whole_study_comes_back_and_names_no_path(tmp_path):
    settings = {
        "name": "Été =1",
        "families": [{"shape": "write", "count": 1}],
        "evidence": {"faults.loop": {"range": ["1%", 0.1]}},
    }
    study = vary(
        load_study(seed=2**62, trials=1), settings, topologies={"b": {"base": "supervisor"}, "single": None}
    )
    run(study, out=tmp_path)
    assert load_study(tmp_path).model_dump_json() == study.model_dump_json()
    assert str(study.folder) not in (tmp_path / "run.json").read_text()


@pytest.mark.parametrize("moved", ["project", "project/results"])
def test_an_own_server_is_found_after_a_move(project, tmp_path, moved):
    (project / "serve.py").write_text("from mcp_lab.server.__main__ import main\nmain([])\n")
    step = {"id": "record", "tool": "fetch_record", "arguments": {"record_id": "rec-007"}}
    task = {
        "id": "a",
        "goal": "Look.",
        "steps": [step],
        "answer": "record.id",
        "expect": {"answer": "rec-007"},
    }
    server = {"command": [sys.executable, "serve.py"], "tools": ["fetch_record"]}
    settings = {"server": server, "task_sets": [], "tasks": [task], "folder": project}
    run(vary(load_study(trials=1), settings, topologies=["single"]), out=project / "results")
    there = (tmp_path / moved).rename(tmp_path / "moved")
    assert_replays(there / "results" if moved == "project" else there)


def test_an_own_topology_must_be_there_and_unchanged(project):
    file = project / "topology.py"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_study(project / "run").folder == project.resolve()
    file.write_text("edited = True\n")
    with pytest.raises(InputError, match=r"topology\.py has changed since"):
        load_study(project / "run")
    file.unlink()
    with pytest.raises(InputError, match=r"needs topology\.py"):
        load_study(project / "run")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_by_an_editor_opens(project, encoding):
    manifest = project / "run" / "run.json"
    manifest.write_text(manifest.read_text(), encoding=encoding, newline="\r\n")
    assert load_study(project / "run").seed == 7


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: json.dumps(data)[:200], "damaged.*not JSON"),
        (lambda data: "[]", "damaged"),
        (lambda data: json.dumps({"format": 2}), "format 2 is newer"),
        (lambda data: json.dumps(data | {"finished": False}), "unfinished run"),
        (lambda data: json.dumps(data | {"study": None}), "damaged.*`study`"),
        (lambda data: json.dumps(data | {"study": {"trials": 0}}), r"run\.json: trials"),
    ],
)
def test_a_bad_manifest_is_explained(project, damage, message):
    manifest = project / "run" / "run.json"
    manifest.write_text(damage(json.loads(manifest.read_text())))
    with pytest.raises(InputError, match=message):
        load_study(project / "run")
