import re

import pytest

from mcp_lab import load_study
from mcp_lab.cli import main


def test_the_study_runs_as_it_is(tmp_path, capsys):
    folder = tmp_path / "my study" / "new"
    assert main(["init", str(folder)]) == 0
    assert f"mcp-lab run '{folder / 'study.yaml'}'" in capsys.readouterr().out
    assert main(["run", str(folder / "study.yaml")]) == 0
    assert re.search(r"\nVerdict: (switch|stay|cannot tell) .*\n$", capsys.readouterr().out)


@pytest.mark.parametrize("key", ["evidence", "server", "families"])
def test_each_commented_section_is_valid(tmp_path, key):
    main(["init", str(tmp_path)])
    path = tmp_path / "study.yaml"
    text = path.read_text().replace(
        "first_tool, second_tool", "search_records, fetch_record, summarise_amounts"
    )
    path.write_text(re.sub(rf"# {key}:\n(#  .*\n)+", lambda block: re.sub("(?m)^# ", "", block[0]), text))
    assert getattr(load_study(path), key)


@pytest.mark.parametrize(("target", "said"), [("", "exists already"), ("study.yaml", "is a file")])
def test_nothing_is_overwritten(tmp_path, capsys, target, said):
    (tmp_path / "study.yaml").write_text("mine")
    assert main(["init", str(tmp_path / target)]) == 2
    assert said in capsys.readouterr().err
    assert (tmp_path / "study.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("setting", "said"),
    [("faults.loop", "KEY=VALUE"), ("faults.lop=1%", "did you mean 'loop'"), ("faults.loop=16", "write 16%")],
)
def test_a_bad_setting(capsys, setting, said):
    assert main(["run", "--set", setting]) == 2
    assert said in capsys.readouterr().err
