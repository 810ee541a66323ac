"""Reading YAML, however an editor saved it."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode

from mcp_lab.errors import InputError

MAX_VALUES = 1_000_000

_HINTS = {
    "'\\t'": "indent with spaces, not tabs",
    "unknown escape": "write a Windows path or a pattern in single quotes",
    "escape sequence": "write a Windows path or a pattern in single quotes",
    "another document": "a file holds one study, so remove the `---`",
    "duplicate key": "keep one",
    "<block end>": "check the indentation",
    "mapping values": "check the indentation, and put text that holds a colon in quotes",
    "cannot start any token": "put the value in quotes, or remove a stray line",
    "expected ',' or": "close the bracket, or put text that holds brackets in quotes",
}
# Text copied from a web page may have no-break spaces in its indents, and after a dash or a key.
_LAYOUT = re.compile(r"^[ \xa0]*(-[ \xa0]+)?([\w.]+:[ \xa0]+)?", re.MULTILINE)


class _LikeJson(SafeConstructor):
    """Tool arguments are JSON. What it would not read as a number, such as 007 or a date, stays text."""

    def construct_whole_number(self, node: ScalarNode) -> int | str:
        return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9][0-9]*)", node.value) else str(node.value)


_LikeJson.add_constructor("tag:yaml.org,2002:int", _LikeJson.construct_whole_number)
for _tag in ("timestamp", "value"):
    _LikeJson.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_yaml_str)


def parse_yaml(text: str, source: object) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _LikeJson
    try:
        with warnings.catch_warnings(action="ignore"):
            return _checked(yaml.load(text))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", None) or error).split(" with value ")[0].splitlines()[0]
        hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in problem), "")
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{source}{line}: {problem.removeprefix('but ')}{hint}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply, or an alias holds itself") from None
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        raise InputError(f"{source}: cannot be read as YAML: {error}") from None


def _checked(data: Any) -> Any:
    """A copy with each alias written out and each escaped surrogate pair joined, as JSON writes emoji."""
    budget = iter(range(MAX_VALUES))

    def copy(value: Any) -> Any:
        if next(budget, None) is None:
            raise ValueError(f"it holds more than {MAX_VALUES:,} values")
        if isinstance(value, dict):
            return {copy(key): copy(part) for key, part in value.items()}
        if isinstance(value, list):
            return [copy(part) for part in value]
        if isinstance(value, str):
            return value.encode("utf-16", "surrogatepass").decode("utf-16")
        return value

    return copy(data)


def read_yaml(path: Path) -> Any:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        text = raw.decode(json.detect_encoding(raw))  # UTF-8, -16 or -32, with or without a byte-order mark.
    except UnicodeDecodeError:
        try:
            text = raw.decode("cp1252")  # What Windows editors call ANSI.
        except UnicodeDecodeError:
            raise InputError(f"{path} is not text; save it as UTF-8") from None
    return parse_yaml(_LAYOUT.sub(lambda start: start[0].replace("\xa0", " "), text), path)
