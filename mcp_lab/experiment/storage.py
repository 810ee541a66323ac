"""A run's folder."""

import json
from pathlib import Path
from typing import Any

MANIFEST = "run.json"


def stored_study(manifest: Path) -> Any:
    return json.loads(manifest.read_text(encoding="utf-8"))["study"]
