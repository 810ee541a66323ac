"""Files to JSON values, a piece at a time, however they were saved."""

import codecs
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from mcp_lab.errors import InputError

Warn = Callable[[str], None]

CHUNK_BYTES = 2**20
LARGE_CHARACTERS = 2**24
"""A value longer than this is taken apart as it is read."""
_TRACE_FILE = re.compile(r"\.(json|jsonl|ndjson|gz)$", re.IGNORECASE)
_CONTENT = re.compile(r"[^\s,\ufeff\x1a]")  # Joined files hold byte-order marks in the middle.
_FRESH_VALUE = re.compile(r"\n\ufeff?[{\[]")
_decode = json.JSONDecoder().raw_decode  # Unlike the faster parsers, it takes the NaN that Python logs.


def find_files(paths: Iterable[Path], warn: Warn) -> list[Path]:
    """Each file once. A file that is named is always tried; in a folder, the ending decides."""
    found: dict[str, Path] = {}
    for path in paths:
        if not os.path.exists(path):
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            found.setdefault(os.path.realpath(path), path)
            continue
        for folder, inner, names in os.walk(path, onerror=lambda e: warn(f"{e.filename}: {e.strerror}")):
            inner.sort()
            for link in filter(Path.is_symlink, (Path(folder, name) for name in inner)):
                warn(f"{link}: a link to a folder; name it to have it read")
            for file in (Path(folder, name) for name in sorted(names)):
                if _TRACE_FILE.search(file.name) and os.path.isfile(file):
                    found.setdefault(os.path.realpath(file), file)
                else:
                    warn(f"{file}: not a .json, .jsonl, .ndjson or .gz file")
    return list(found.values())


def read_values(path: Path, warn: Warn, advance: Callable[[int], object]) -> Iterator[tuple[str, Any]]:
    """Each top-level value, with where it starts. `advance` is told of the bytes read."""
    text = _Text(_chunks(path, warn, advance))
    while text.peek():
        line = text.line
        try:
            for value in text.parts():
                yield f"{path}, line {line}", value
        except (ValueError, RecursionError) as error:
            reason = "nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
            if isinstance(error, json.JSONDecodeError):
                at = text.line + error.doc.count("\n", text.at, error.pos)
                reason = error.msg.removesuffix(" at").removesuffix(" starting") + f" at line {at}"
            first = text.line
            last = text.skip_to_next_value()
            lines = f"lines {first} to {last}" if last > first else f"line {first}"
            warn(f"{path}, {lines}: not valid JSON ({reason})")


def _chunks(path: Path, warn: Warn, advance: Callable[[int], object]) -> Iterator[str]:
    done, blank = 0, True
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            encoding = json.detect_encoding(stream.peek(4)[:4])
            # A stray Windows byte stays one distinct character, which is all that counting needs.
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
            while data := stream.read1(CHUNK_BYTES):
                if file.seekable():
                    advance(file.tell() - done)
                    done = file.tell()
                chunk = decoder.decode(data)
                blank = blank and not _CONTENT.search(chunk)
                yield chunk
        if blank:
            warn(f"{path}: it is empty")
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or "the compressed data is damaged or cut short"
        warn(f"{path}: {reason}")


class _Text:
    """A window on a file's text."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._window = chunks, ""
        self.at, self.line = 0, 1

    def peek(self) -> str:
        """Move to the next character that matters and return it, or "" at the end."""
        while not (found := _CONTENT.search(self._window, self.at)):
            self._move(len(self._window))
            if not self._widen():
                return ""
        self._move(found.start())
        return found[0]

    def parts(self) -> Iterator[Any]:
        """The next value whole or, if it is large, the episodes in it one by one."""
        try:
            yield self._value(LARGE_CHARACTERS)
        except OverflowError:
            if self.peek() == "[":
                yield from (self._value() for _ in self._members("]"))
            elif self.peek() == "{":
                yield from self._large_object()
            else:
                yield self._value()

    def skip_to_next_value(self) -> int:
        """Move to the next line that opens a value in its first column. Returns the last line passed."""
        last = self.line
        while True:
            found = _FRESH_VALUE.search(self._window, self.at)
            passed = self._window[self.at : found.start() if found else None].rstrip()
            if passed:
                last = self.line + passed.count("\n")
            self._move(found.start() if found else max(self.at, len(self._window) - 2))
            if found:
                return last
            if not self._widen():
                self._move(len(self._window))
                return last

    def _large_object(self) -> Iterator[Any]:
        head: dict[str, Any] = {}
        split = False
        for _ in self._members("}"):
            key = str(self._value())
            if self.peek() != ":":
                raise json.JSONDecodeError("Expecting ':' delimiter", self._window, self.at)
            self._move(self.at + 1)
            if self.peek() == "[" and key in ("simulations", "episodes", "results", "runs", "traces", "data"):
                split = True
                yield from ({**head, key: [self._value()]} for _ in self._members("]"))
            else:
                head[key] = self._value()
        if not split:
            yield head

    def _members(self, closing: str) -> Iterator[None]:
        self._move(self.at + 1)
        while self.peek() != closing:
            yield
        self._move(self.at + 1)

    def _value(self, most: float = float("inf")) -> Any:
        while True:
            try:
                value, end = _decode(self._window, self.at)
            except json.JSONDecodeError as error:
                # Only the window's last few characters, or an open string, can be mended by reading on.
                if error.pos < len(self._window) - 16 and not error.msg.startswith("Unterminated"):
                    raise
                if len(self._window) - self.at > most:
                    raise OverflowError from None
                if not self._widen():
                    raise
            else:
                if end < len(self._window) - 2 or not self._widen():  # A number may go on.
                    self._move(end)
                    return value

    def _move(self, to: int) -> None:
        self.line += self._window.count("\n", self.at, to)
        self.at = to

    def _widen(self) -> bool:
        """At least double what lies ahead, so that a long value is parsed only a few times."""
        more, wanted = [], len(self._window) - self.at
        for chunk in self._chunks:
            more.append(chunk)
            wanted -= len(chunk)
            if wanted < 0:
                break
        if more:
            self._window, self.at = "".join([self._window[self.at :], *more]), 0
        return bool(more)
