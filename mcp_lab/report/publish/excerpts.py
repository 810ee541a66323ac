"""Each page's text, as a script. Search quotes from it, since a page on a disk may not fetch another."""

import json
from pathlib import Path

from bs4 import BeautifulSoup

_NOT_PROSE = "script, style, .headerlink, .cell_input, summary"


def write(site: Path, pages: list[str]) -> None:
    texts = {f"{page}.html": _sections(site / f"{page}.html") for page in pages}
    (site / "_static" / "excerpts.js").write_text(f"const LAB_TEXTS = {json.dumps(texts)};\n", "utf-8")


def _sections(page: Path) -> dict[str, str]:
    """The text of each section, less that of the sections inside it."""
    markup = page.read_text("utf-8")
    article = BeautifulSoup(markup[markup.index("<article") : markup.rindex("</article>")], "html.parser")
    for each in article.select(_NOT_PROSE):
        each.extract()
    for cell in article.select("td, th"):
        cell.append(" ")
    inside_out = [(str(each["id"]), each.extract().text) for each in reversed(article.select("section[id]"))]
    return {anchor: " ".join(text.split()) for anchor, text in reversed(inside_out)}
