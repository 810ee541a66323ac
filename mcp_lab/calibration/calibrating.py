"""The whole way from paths to counts."""

import re
from collections.abc import Iterable
from pathlib import Path

from mcp_lab.calibration.calls import ERROR_PATTERN
from mcp_lab.calibration.counting import Counts
from mcp_lab.calibration.formats import Recogniser
from mcp_lab.calibration.reading import Warn, find_files, read_values
from mcp_lab.errors import InputError
from mcp_lab.experiment.progress import progress


def count_files(paths: Iterable[Path], warn: Warn, error_pattern: str | None = None) -> Counts:
    """`warn` is told of everything that is left out, and why."""
    if error_pattern == "":
        raise InputError("--error-pattern is empty, so it would match every result")
    try:
        pattern = re.compile(error_pattern or ERROR_PATTERN)
    except (re.error, OverflowError) as error:
        raise InputError(f"--error-pattern is not a regular expression: {error}") from None
    files = find_files(paths, warn)
    size = sum(file.stat().st_size for file in files)
    with progress("Reading", "bytes", size) as bar:
        bar.unit_scale = True
        return Counts(
            episode
            for file in files
            for episode in Recogniser(pattern, warn).episodes(read_values(file, warn, bar.update))
        )
