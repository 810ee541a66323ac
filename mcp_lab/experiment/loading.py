"""Reading a study and varying it. Either way it is validated whole before anything runs."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mcp_lab.errors import InputError
from mcp_lab.experiment.storage import MANIFEST, stored_study
from mcp_lab.experiment.study import Study
from mcp_lab.files import read_yaml

REFERENCE = Path(__file__).with_name("reference.yaml")

_PLAINER = {
    "missing": "this is required",
    "tuple_type": "expected a list, such as [a, b]",
    "dict_type": "expected `key: value` lines",
    "model_type": "expected `key: value` lines",
    "too_short": "the list is too short",
    "string_pattern_mismatch": "use letters, digits and underscores, so that queries can name it",
}


def load_study(
    path: str | os.PathLike[str] | None = None, *, seed: int | None = None, trials: int | None = None
) -> Study:
    """The study in a YAML file or in a run's folder. Without a path, the reference study."""
    source = REFERENCE if path is None else Path(path)
    if source.is_dir() and (source / MANIFEST).exists():
        source /= MANIFEST
    elif source.is_dir():
        source /= "study.yaml"
    data = stored_study(source) if source.name == MANIFEST else read_yaml(source)
    if not isinstance(data, dict):
        raise InputError(f"{source}: a study is `key: value` lines; `mcp-lab init DIR` writes an example")
    data["folder"] = source.parent.resolve() / str(data.get("folder") or ".")
    study = _validated(data, f"{source}: ")
    given = {key: value for key, value in (("seed", seed), ("trials", trials)) if value is not None}
    return vary(study, given) if given else study


def vary(
    study: Study,
    settings: Mapping[str, Any] | None = None,
    *,
    topologies: Iterable[str] | Mapping[str, Any] | None = None,
) -> Study:
    """A copy with some dotted keys set, such as `{"faults.loop": 0.1}`, or with other topologies.

    `topologies` is a list of names, the study's own or built in, or a mapping as in a study file,
    whose values may also be functions.
    """
    data = {**study.model_dump(), "folder": study.folder}
    for key, value in (settings or {}).items():
        _set(data, key, value)
        if isinstance(data["evidence"], dict):
            data["evidence"].pop(key, None)  # A value set by hand is no longer the one that was measured.
    if topologies is not None:
        names = [topologies] if isinstance(topologies, str) else topologies
        chosen = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names)
        known = _validated(data, "").topologies
        data["topologies"] = {name: entry or known.get(name) for name, entry in chosen.items()}
        if data["verdict"].get("baseline") not in chosen:
            data["verdict"]["baseline"] = None
    return _validated(data, "")


def _set(data: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    for section in sections:
        if data.get(section) is None:
            data[section] = {}
        data = data[section]
        if not isinstance(data, dict):
            raise InputError(f"{key}: '{section}' has no keys inside it; set it whole")
    data[last] = value


def _validated(data: dict[str, Any], prefix: str) -> Study:
    if isinstance(data.get("format"), int) and data["format"] > 1:
        raise InputError(f"{prefix}format {data['format']} is newer than this mcp-lab reads; upgrade it")
    try:
        return Study.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    # Pydantic names the branches of a union in the path too; they are not keys of the file.
    path = [part for part in error["loc"] if isinstance(part, int) or not part.endswith("]")]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = _PLAINER.get(error["type"]) or error["msg"].replace("Input should", "it should")
        if error["type"] != "missing":
            problem += f", not {error['input']!r:.80}"
    raise InputError(f"{prefix}{key}{': ' if key else ''}{problem}")
