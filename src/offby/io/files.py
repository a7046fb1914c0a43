"""Open paths, glob patterns, pipes and standard input as one table."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from offby.errors import InputError, RowError
from offby.io.column_names import RequiredColumns
from offby.io.concatenation import ConcatenatedTable, Partition
from offby.io.formats.detection import open_by_content
from offby.io.formats.polars_scan import translate_read_errors
from offby.io.options import ReadOptions
from offby.io.output import SpoolFile
from offby.io.paths import STANDARD_INPUT, expand_paths, parse_partition_values
from offby.io.table import FileVersion, StoredTable, Table
from offby.results import Note


def open_files(
    paths: Sequence[str | os.PathLike[str]], required_columns: RequiredColumns, options: ReadOptions
) -> Table:
    """Open all files that `paths` match as one table."""
    patterns = [os.fspath(path) for path in paths]
    files, skipped_files = expand_paths(patterns)
    partitions = [
        Partition(_open_file(file, required_columns, options), parse_partition_values(file))
        for file in files
    ]
    # A single file that was named explicitly gets no columns from its directories.
    if len(partitions) == 1 and (files == patterns or not partitions[0].values):
        table = partitions[0].table
    else:
        table = ConcatenatedTable(partitions, options)
    if skipped_files:
        table.add_note(Note("skipped_files", {"files": skipped_files}))
    return table


def _open_file(file: str, required_columns: RequiredColumns, options: ReadOptions) -> StoredTable:
    path, is_stdin = Path(file).absolute(), file == STANDARD_INPUT
    title = "standard input" if is_stdin else file
    spool_file = None
    try:
        with translate_read_errors(title):
            if is_stdin or not path.is_file():
                spool_file = _spool_pipe(None if is_stdin else path)
            readable_path = spool_file.path if spool_file else path
            version = FileVersion.from_path(readable_path)
            table = open_by_content(readable_path, title, required_columns, options)
    except RowError as error:  # only text files are split into rows when they are opened
        raise InputError(f"{title}, line {error.row_locator:,}: {error.message}") from None
    table.paths, table.spool_file, table.file_version = [path], spool_file, version
    return table


def _spool_pipe(path: Path | None) -> SpoolFile:
    """Copy the pipe at `path`, or standard input if it is None, so that it can be read again."""
    if path is None and sys.stdin is None:
        raise InputError("Standard input is closed. Pipe a table into it, or pass a file.")
    spool_file = SpoolFile()
    with (
        path.open("rb") if path else nullcontext(sys.stdin.buffer) as source,
        spool_file.path.open("wb") as destination,
    ):
        shutil.copyfileobj(source, destination)
    return spool_file
