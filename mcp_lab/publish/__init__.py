"""From notebooks to a book."""

from mcp_lab.publish.book import build_book

__all__ = ["build_book"]
