"""Link each page's first use of a word to the glossary, so that a reader may start on any page."""

import re
from collections.abc import Iterable

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from mcp_lab.topologies import DESIGNS

# Pages also use these in their everyday sense.
_AMBIGUOUS = {
    "switch",
    "worker",
    "single",
    "run",
    "try",
    "step",
    "task",
    "study",
    "claim",
    "command",
    "assumed",
    "gate",
    "script",
}


def link_terms(app: Sphinx, page: nodes.document, name: str) -> None:
    objects = app.env.domaindata["std"]["objects"].items()
    unlinked = {term.lower(): place for (kind, term), place in objects if kind == "term" and place[0] != name}

    def link(term: str, words: nodes.Node) -> nodes.Node:
        glossary, anchor = unlinked.pop(term.lower())
        reference = make_refnode(app.builder, name, glossary, anchor, words, "See the glossary")
        reference["classes"].append("lab-term")
        return reference

    for paragraph in list(page.findall(nodes.paragraph)):
        for defined in paragraph.findall(nodes.emphasis):
            unlinked.pop(defined.astext().lower(), None)
        for part in list(paragraph.children):
            if isinstance(part, nodes.literal) and part.astext() in unlinked.keys() & DESIGNS.keys():
                paragraph.replace(part, link(part.astext(), part.deepcopy()))
            elif isinstance(part, nodes.Text):
                pieces: list[nodes.Node] = []
                rest = str(part)
                while found := _first(rest, unlinked.keys() - _AMBIGUOUS):
                    pieces += [nodes.Text(rest[: found.start()]), link(found[1], nodes.Text(found[0]))]
                    rest = rest[found.end() :]
                at = next(n for n, child in enumerate(paragraph.children) if child is part)
                paragraph[at : at + 1] = [*pieces, nodes.Text(rest)]


def _first(text: str, terms: Iterable[str]) -> re.Match[str] | None:
    longest_first = "|".join(map(re.escape, sorted(terms, key=lambda term: (-len(term), term))))
    pattern = rf"(?<![\w-])({longest_first})s?(?![\w-])"
    return re.search(pattern, text, re.IGNORECASE | re.ASCII) if longest_first else None
