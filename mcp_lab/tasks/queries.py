"""JMESPath queries over earlier replies, and argument templates that hold them."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import jmespath
import msgspec
from jmespath import functions
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator

from mcp_lab.client import Reply

FROM = "$from"


class _TextFunctions(functions.Functions):
    """Many servers reply in plain text, which JMESPath alone cannot pick apart."""

    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_find_all(self, text: str, pattern: str) -> list[str | None]:
        compiled = re.compile(pattern, re.MULTILINE)
        return [match.group(min(1, compiled.groups)) for match in compiled.finditer(text)]


_OPTIONS = jmespath.Options(custom_functions=_TextFunctions())


class QueryError(ValueError):
    """A query that does not apply to the replies at hand."""


def _well_formed(query: str) -> str:
    try:
        jmespath.compile(query)
    except JMESPathError as error:
        raise ValueError(f"{query!r} is not JMESPath: {str(error).splitlines()[0].rstrip(':')}") from None
    return query


Query = Annotated[str, AfterValidator(_well_formed)]


def search(query: str, replies: Any) -> Any:
    try:
        return jmespath.search(query, replies, _OPTIONS)
    except (JMESPathError, TypeError, re.error) as error:
        raise QueryError(f"the query {query!r} fails: {error}") from None


def search_or_null(query: str, replies: Any) -> Any:
    """As an agent would: where a reply was spoilt, carry on with nothing."""
    try:
        return search(query, replies)
    except QueryError:
        return None


def queries_in(template: Any) -> Iterator[str]:
    if isinstance(template, dict) and FROM in template:
        if len(template) > 1 or not isinstance(template[FROM], str):
            raise ValueError(f"{FROM} stands alone and takes a query, as in {{{FROM}: found.record_ids}}")
        yield _well_formed(template[FROM])
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from queries_in(part)


def fill(template: Any, replies: dict[str, Any]) -> Any:
    """The template with each `{$from: query}` replaced by what the query finds."""
    if isinstance(template, list):
        return [fill(part, replies) for part in template]
    if not isinstance(template, dict):
        return template
    if FROM in template:
        return search_or_null(template[FROM], replies)
    return {name: fill(part, replies) for name, part in template.items()}


def names_in(query: str) -> set[str]:
    """Every name that a query mentions: those of earlier steps are what it depends on."""

    def walk(node: Any) -> Iterator[str]:
        if isinstance(node, dict):
            if node["type"] == "field":
                yield node["value"]
            for child in node["children"]:
                yield from walk(child)

    return set(walk(jmespath.compile(query).parsed))


def value_of(reply: Reply) -> Any:
    """What a query sees of a reply: its structured result, else its text as JSON, else its text."""
    if reply.structured is not None:
        return reply.structured
    try:
        return msgspec.json.decode(reply.text)
    except (msgspec.DecodeError, RecursionError):
        return reply.text
