"""Reading YAML, however an editor saved it."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from mcp_lab.errors import InputError


class _DatesStayText(SafeConstructor):
    """Tool arguments are JSON, which has no dates."""


_DatesStayText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def parse_yaml(text: str, source: object) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesStayText
    try:
        return yaml.load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", None) or error).split(" with value ")[0]
        hint = "; indent with spaces, not tabs" if "'\\t'" in problem else ""
        raise InputError(f"{source}{f', line {mark.line + 1}' if mark else ''}: {problem}{hint}") from None
    except RecursionError:
        raise InputError(f"{source}: nested too deeply") from None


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
    return parse_yaml(text, path)
