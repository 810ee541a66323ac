"""Where the book's own files are, whether mcp-lab came from a checkout or from a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_PACKAGED = _PACKAGE / "_book"


def sources() -> Path:
    return _PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parent


def book_file(path: str) -> Path:
    """A chapter's data: from beside the notebook or, for one that was downloaded alone, from the package."""
    return Path(path) if Path(path).exists() else (sources() / "notebooks" / path).resolve()
