"""Reading a study and varying it. Either way it is validated whole before anything runs."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mcp_lab.errors import InputError
from mcp_lab.experiment.storage.manifest import MANIFEST, stored_study
from mcp_lab.experiment.study import Study
from mcp_lab.files import read_yaml
from mcp_lab.parameters import shown, suggest

REFERENCE = Path(__file__).with_name("reference.yaml")

_EXPECTED = {
    "tuple_type": "a list, such as [a, b]",
    "dict_type": "`key: value` lines",
    "model_type": "`key: value` lines",
    "string_type": "text",
    "string_too_short": "some text",
    "string_pattern_mismatch": "a letter, then letters, digits and underscores, so that queries can name it",
    "too_short": "at least one item",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "path": "a path",
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "literal": "{expected}",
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
    elif source.suffix in (".parquet", ".csv"):
        raise InputError(f"{source} holds results, not a study; name the run's folder, {source.parent}")
    data = stored_study(source) if source.name == MANIFEST else read_yaml(source)
    if not isinstance(data, dict):
        raise InputError(f"{source}: a study is `key: value` lines; `mcp-lab init DIR` writes an example")
    if isinstance(folder := data.get("folder", "."), str):
        data["folder"] = source.parent.resolve() / folder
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
        varied = _validated(data, "")
        known = varied.topologies
        data["topologies"] = {name: entry or known.get(name) for name, entry in chosen.items()}
        if varied.verdict.baseline not in chosen:
            data["verdict"] = varied.verdict.model_copy(update={"baseline": None})
    return _validated(data, "")


def _set(data: dict[str, Any], key: str, value: Any) -> None:
    parts = key.split(".")
    if parts[0] == "evidence" and len(parts) > 2:  # Its keys hold a dot themselves.
        parts[1:3] = [".".join(parts[1:3])]
    *sections, last = parts
    for section in sections:
        if data.get(section) is None:
            data[section] = {}
        data = data[section]
        if not isinstance(data, dict):
            raise InputError(f"{key}: '{section}' has no keys inside it; set it whole")
    data[last] = dict(value) if isinstance(value, Mapping) else value


def _validated(data: dict[str, Any], prefix: str) -> Study:
    if isinstance(data.get("format"), int) and data["format"] > 1:
        raise InputError(f"{prefix}format {data['format']} is newer than this mcp-lab reads; upgrade it")
    try:
        return Study.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    key = _key_in(data, error)
    raise InputError(f"{prefix}{key}{': ' if key else ''}{_problem(error)}")


def _key_in(data: Any, error: ErrorDetails) -> str:
    """The error's place in the file. Pydantic's path also names the types that it tried."""
    key = ""
    for part in error["loc"]:
        if isinstance(data, list | tuple) and isinstance(part, int):
            key, data = f"{key}[{part}]", data[part]
        elif isinstance(data, dict) and part in data:
            key, data = f"{key}.{part}", data[part]
        elif error["type"] == "missing":
            key += f".{part}"
    return key.lstrip(".")


def _problem(error: ErrorDetails) -> str:
    kind, given, details = error["type"], error["input"], error.get("ctx", {})
    if kind == "value_error":
        return str(details["error"])
    if kind == "missing":
        return "this is required"
    expected = _EXPECTED.get(kind) or _EXPECTED.get(kind.split("_")[0], "a plain JSON value")
    problem = f"expected {expected.format(**details)}, not {'nothing' if given is None else shown(given)}"
    if error["loc"][-1:] == ("[key]",):
        return f"expected text as a key, not {shown(given)}"
    if kind == "literal_error":
        hint = suggest(given, re.findall("'(.*?)'", details["expected"]))
        return f"{problem}; {hint}" if hint.endswith("?") else problem
    return problem
