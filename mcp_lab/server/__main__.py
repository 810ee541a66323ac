"""python -m mcp_lab.server"""

from collections.abc import Sequence

from . import stdio
from .records import RecordService


def main(argv: Sequence[str] | None = None) -> int:
    stdio.serve(RecordService().session())
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
