"""The study file. It is made of numbers and fixed words, so nothing from a trace can reach it."""

import io
import os
from collections.abc import Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from mcp_lab.calibration.estimating import Parameter
from mcp_lab.errors import InputError
from mcp_lab.faults import Faults

_PREFACE = """\
# A parameter is measured only where `evidence` says so. All others are assumed, and so are the tasks.
# The verdict is tried at both ends of each `range`.
"""
_OVERLAP = (
    "Logs cannot measure this. Its errors add to the measured ones, and chat logs count any real ones"
    " under faults.cascade already, so the range starts at 0."
)


def study_data(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    data: dict[str, Any] = {"format": 1, "name": "Calibrated from traces"}
    if parameters["behaviour.sticky"].estimate:  # Sticky faults are drawn once per task, so it takes many.
        data |= {"trials": 3, "families": [{"shape": "lookup", "size": 4, "count": 200}]}
    else:
        data |= {"trials": 100, "task_sets": ["lookups"]}
    data["topologies"] = ["single", "supervisor", "pipeline", "reflexive"]
    evidence: dict[str, Any] = {}
    for key, (estimate, events, out_of, note, ruled_out_by) in parameters.items():
        basis: dict[str, Any] = {"basis": "assumed"}
        if estimate:
            section, name = key.split(".")
            least = int(name == "bloat_tokens")
            data.setdefault(section, {})[name] = estimate.value
            basis = {"basis": "measured", "range": _pair(max(least, estimate.low), estimate.high)}
        elif ruled_out_by:  # So that no verdict rests on a fault that this agent does not show.
            basis["range"] = _pair(round(ruled_out_by.low, 6), getattr(Faults(), key.removeprefix("faults.")))
        evidence[key] = basis | {"events": events, "out_of": out_of, "note": note}
    wrong_tool = {"basis": "assumed", "range": _pair(0, 2 * Faults().wrong_tool), "note": _OVERLAP}
    return data | {"evidence": evidence | {"faults.wrong_tool": wrong_tool}}


def _pair(low: float, high: float) -> CommentedSeq:
    pair = CommentedSeq([low, high])
    pair.fa.set_flow_style()
    return pair


def check_target(path: Path) -> None:
    """Only a study that this command wrote, and that nobody has edited since, may be replaced."""
    if not os.path.lexists(path):
        return
    if os.path.isdir(path):
        raise InputError(f"--out: {path} is a folder; name a file, such as {path / 'study.yaml'}")
    try:
        small = path.is_file() and path.stat().st_size < 2**16
        first, _, body = (path.read_text("utf-8", "replace") if small else "").partition("\n")
    except OSError as error:
        raise InputError(f"--out: cannot read {path}: {error.strerror}") from None
    if first != _signature(body):
        raise InputError(
            f"--out: {path} exists, and is not an unedited study from calibrate; "
            "choose another name, or move it away"
        )


def write_study(path: Path, data: dict[str, Any]) -> None:
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 1000
    yaml.dump(data, text)
    body = _PREFACE + text.getvalue()
    check_target(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{_signature(body)}\n{body}", "utf-8")
    except OSError as error:
        raise InputError(f"--out: cannot write {path}: {error.strerror}") from None


def _signature(body: str) -> str:
    return f"# Written by mcp-lab calibrate, checksum {blake2b(body.encode(), digest_size=4).hexdigest()}."
