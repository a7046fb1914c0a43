"""Keep the parsed frames of one pass in a temporary file, so that later passes need no parsing."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO

import polars as pl

# The temporary directory may be in memory. A pass that exceeds this is parsed again instead.
MAX_SPOOL_BYTES = 1 << 30

# A frame, and the fraction of the table that had been read before it.
Progress = tuple[pl.DataFrame, float | None]


class FrameSpool:
    """The frames of a pass over `columns`, in Arrow IPC format."""

    def __init__(self, columns: Sequence[str], numeric_columns: Sequence[str]) -> None:
        self._columns, self._numeric_columns = set(columns), set(numeric_columns)
        self._file: IO[bytes] | None = None
        self._entries: list[tuple[int, int, float | None]] = []  # offset, size and fraction read
        self._is_complete = False

    def can_replay(self, columns: Sequence[str], numeric_columns: Sequence[str]) -> bool:
        """Return whether a whole pass was recorded that has these columns, parsed the same way."""
        has_columns = self._columns >= set(columns) and self._numeric_columns == set(
            numeric_columns
        )
        return self._is_complete and has_columns

    def record_frames(self, frames: Iterable[Progress]) -> Iterator[Progress]:
        """Yield `frames` unchanged, and record them unless they do not fit."""
        is_recording = True
        for frame, fraction_read in frames:
            is_recording = is_recording and self._append_frame(frame, fraction_read)
            yield frame, fraction_read
        self._is_complete = is_recording

    def replay_frames(self, columns: Sequence[str]) -> Iterator[Progress]:
        """Yield the recorded frames, without the columns that are not in `columns`."""
        unused_columns = self._columns - set(columns)
        for offset, size, fraction_read in self._entries:
            assert self._file is not None
            self._file.seek(offset)
            frame = pl.read_ipc(self._file.read(size))
            yield (
                frame[[name for name in frame.columns if name not in unused_columns]],
                fraction_read,
            )

    def _append_frame(self, frame: pl.DataFrame, fraction_read: float | None) -> bool:
        """Return False, and discard the file, if it is too large or cannot be written."""
        with suppress(OSError, pl.exceptions.PolarsError):
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            offset = self._file.tell()
            frame.write_ipc(self._file)
            end = self._file.tell()
            self._entries.append((offset, end - offset, fraction_read))
            if end <= MAX_SPOOL_BYTES:
                return True
        if self._file is not None:
            self._file.close()
        return False
