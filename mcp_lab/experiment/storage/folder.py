"""Writing a run's folder so that it can be interrupted at any moment, and resumed."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mcp_lab.errors import InputError, RunError
from mcp_lab.experiment.storage.manifest import MANIFEST, Manifest, describe, read_manifest
from mcp_lab.experiment.storage.provenance import provenance
from mcp_lab.experiment.study import Study
from mcp_lab.experiment.workers import Chunk

EPISODES, SUMMARY, CHUNKS = "episodes.parquet", "summary.csv", "unfinished-chunks"
_LOCK, _DRAFT = ".mcp-lab-lock", ".mcp-lab-draft"
_CLUTTER = {_LOCK, _DRAFT, ".DS_Store", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"}
_WAY_OUT = "choose another folder, or replace that run with --overwrite"


class RunFolder:
    """Get one from `claim`. Nothing in the folder changes until there is a chunk to keep."""

    def __init__(self, path: Path, study: Study, overwrite: bool) -> None:
        self.path, self._manifest = path, describe(study, path)
        self._manifest.provenance = provenance("pyarrow")
        self._begun = self.finished = False
        if (path / MANIFEST).exists():
            earlier = read_manifest(path / MANIFEST)
            conflict = self._conflict(earlier, study)
            if conflict and not overwrite:
                raise InputError(f"{path} holds {conflict}; {_WAY_OUT}")
            if not conflict and not (overwrite and earlier.finished):
                self._manifest, self._begun, self.finished = earlier, True, earlier.finished
        elif others := sorted(set(os.listdir(path)) - _CLUTTER):
            raise InputError(f"{path} holds other files, such as {others[0]}; choose a new or empty folder")

    def _conflict(self, earlier: Manifest, study: Study) -> str | None:
        now = self._manifest
        if earlier.code != now.code:
            return f"a run made by mcp-lab {earlier.code}, and this is {now.code}"
        for key, value in now.study.items():
            if json.dumps(value) != json.dumps(earlier.study.get(key)):  # As text, because order matters.
                return f"a run of another study (it differs in `{key}`)"
        if now.python_functions:
            return f"a run of the Python function '{now.python_functions[0]}', which may have changed since"
        if earlier.origin and now.origin:
            for file, digest in now.origin.topology_files.items():
                if earlier.origin.topology_files.get(file) != digest:
                    return f"a run made with another version of {file}"
            if study.server and earlier.origin.locate(self.path) != study.folder.resolve():
                return f"a run of the server in {earlier.origin.absolute}"
        return None

    def episodes(self) -> pa.Table:
        if (table := _read(self.path / EPISODES)) is None:
            raise InputError(f"{self.path / EPISODES} is missing or damaged; {_WAY_OUT}")
        return table

    def kept(self, chunk: Chunk) -> pa.Table | None:
        """A chunk that is missing or damaged is simply played again."""
        return _read(self._file_of(chunk)) if self._begun else None

    def keep(self, chunk: Chunk, table: pa.Table) -> None:
        if not self._begun:
            # In this order, so that an earlier run's results never stand beside this run's manifest.
            for name in (EPISODES, SUMMARY):
                (self.path / name).unlink(missing_ok=True)
            self._drop_chunks()
            self._write_manifest()
            self._begun = True
        (self.path / CHUNKS).mkdir(exist_ok=True)
        self._write_table(self._file_of(chunk), table)

    def finish(self, episodes: pa.Table, summary: pd.DataFrame) -> None:
        if not self.finished:
            self._write_table(self.path / EPISODES, episodes)
        if not (self.finished and (self.path / SUMMARY).exists()):
            self._write(self.path / SUMMARY, lambda file: file.write(as_csv(summary).encode()))
        if not self.finished:
            self._manifest.finished = True
            self._write_manifest()
        self._drop_chunks()

    def _file_of(self, chunk: Chunk) -> Path:
        return self.path / CHUNKS / f"{chunk.start}-{chunk.stop}.parquet"

    def _drop_chunks(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path / CHUNKS)

    def _write_manifest(self) -> None:
        text = json.dumps(self._manifest.model_dump(), indent=2) + "\n"
        self._write(self.path / MANIFEST, lambda file: file.write(text.encode()))

    def _write_table(self, target: Path, table: pa.Table) -> None:
        self._write(target, lambda file: pq.write_table(table, file, write_page_checksum=True))

    def _write(self, target: Path, fill: Callable[[BinaryIO], object]) -> None:
        """Whole or not at all."""
        draft = self.path / _DRAFT
        try:
            with draft.open("wb") as file:
                fill(file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def claim(path: Path, study: Study, overwrite: bool) -> Iterator[RunFolder]:
    """The folder, locked against other runs. The system drops the lock when this process ends."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{path} cannot be a folder: a file is in the way") from None
    except OSError as error:
        raise RunError(f"cannot make {path}: {error.strerror}") from None
    try:
        with (path / _LOCK).open("ab") as lock:
            if not _acquire(lock):
                raise InputError(f"another run is writing to {path}; wait for it, or choose another folder")
            try:
                yield RunFolder(path, study, overwrite)
            finally:
                with suppress(OSError):
                    (path / _LOCK).unlink()
    except OSError as error:
        advice = "put that right and repeat the command, to resume"
        raise RunError(f"cannot write to {path}: {error.strerror or error}; {advice}") from error


def _acquire(lock: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return os.fstat(lock.fileno()).st_nlink > 0  # Its last holder may have just removed it.


def _read(file: Path) -> pa.Table | None:
    try:
        with file.open("rb") as opened:
            return pq.ParquetFile(opened, page_checksum_verification=True).read(use_threads=False)
    except (OSError, ValueError, pa.ArrowException):
        return None


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def guarded(cell: Any) -> Any:
        risky = isinstance(cell, str) and (
            cell.lstrip().startswith(tuple("=+-@")) or cell[:1] in tuple("\t\r")
        )
        return f"'{cell}" if risky else cell

    return str(table.map(guarded).to_csv(index=False, lineterminator="\r\n"))
