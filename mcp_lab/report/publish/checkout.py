"""What `--update` rewrites in a checkout: the notebooks, and the README's answer, table and figure."""

import base64
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

from mcp_lab.errors import InputError
from mcp_lab.report.publish import notebook

_HEADLINE = "notebooks/headline.ipynb"
_REALISTIC = "notebooks/realistic.ipynb"
_ANSWER = re.compile(r"(?<=<!-- answer:start -->).*?(?=<!-- answer:end -->)", re.DOTALL)
_START, _END = "<!-- headline:start -->", "<!-- headline:end -->"
_BLOCK = re.compile(f"{_START}.*?{_END}", re.DOTALL)


def check(root: Path) -> None:
    if not (root / "pyproject.toml").is_file():
        raise InputError(
            "--update rewrites committed files, so it needs mcp-lab installed from a checkout (-e)"
        )
    if not _BLOCK.search((root / "README.md").read_text(encoding="utf-8")):
        raise InputError(f"README.md has no place for the headline table: add {_START} and {_END}")


def update(root: Path, notebooks: Mapping[str, notebook.Notebook]) -> None:
    headline = notebooks[_HEADLINE]
    readme = with_headline((root / "README.md").read_text(encoding="utf-8"), headline)
    if _REALISTIC in notebooks:
        readme = with_answer(readme, notebooks[_REALISTIC])
    picture = (
        notebook.glued(headline, "failures_against_cost")["text/html"].split(";base64,")[1].split('"')[0]
    )
    (root / "README.md").write_text(readme, encoding="utf-8", newline="\n")
    (root / "book" / "headline.svg").write_bytes(base64.b64decode(picture))
    for name, executed in notebooks.items():
        notebook.write(executed, root / name)


def with_headline(readme: str, headline: notebook.Notebook) -> str:
    table = notebook.glued(headline, "headline")["text/plain"]
    return _BLOCK.sub(lambda _: f"{_START}\n\n{table}\n\n{_END}", readme)


def with_answer(readme: str, realistic: notebook.Notebook) -> str:
    answer = textwrap.fill(notebook.statement(realistic, "answer"), 130, break_on_hyphens=False)
    return _ANSWER.sub(lambda _: f"\n\n{answer}\n\n", readme)
