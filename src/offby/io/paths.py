"""Expand paths, directories and glob patterns into a list of files."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from offby.errors import InputError

STANDARD_INPUT = "-"
_TABLE_SUFFIXES = (
    ".csv", ".tsv", ".parquet", ".pq", ".arrow", ".arrows", ".ipc", ".feather",
    ".jsonl", ".ndjson", ".xlsx", ".xlsm",
)  # fmt: skip
_HIDDEN_PREFIXES = (".", "_", "~$")  # .DS_Store, Spark's _SUCCESS, Excel's lock files
_VERSIONED_TABLE_MARKERS = {
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json",
    "Hudi": ".hoodie",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class FileList(NamedTuple):
    """The files to read, and the other files in the directories that were named."""

    files: list[str]
    skipped_files: list[str]


def expand_paths(patterns: Sequence[str]) -> FileList:
    """Return the files that `patterns` match, in order. Raise if a file is matched twice."""
    expansions = [_expand_pattern(pattern) for pattern in patterns]
    files = [file for expansion in expansions for file in expansion.files]
    real_paths = set()
    for file in files:
        if (real_path := os.path.realpath(file)) in real_paths:
            raise InputError(
                f"{file} is listed twice, so its rows would be counted twice. Pass it once."
            )
        real_paths.add(real_path)
    skipped_files = [
        file
        for expansion in expansions
        for file in expansion.skipped_files
        if os.path.realpath(file) not in real_paths
    ]
    return FileList(files, list(dict.fromkeys(skipped_files)))


def parse_partition_values(file: str) -> dict[str, str | None]:
    """Return the Hive partition columns that the parent directories of `file` encode.

    >>> parse_partition_values("runs/store=007/city=New%20York/part-0.csv")
    {'store': '007', 'city': 'New York'}
    """
    pairs = (directory.partition("=") for directory in Path(file).parent.parts)
    return {
        unquote(key): None if value == _HIVE_NULL else unquote(value)
        for key, separator, value in pairs
        if key and separator
    }


def _expand_pattern(pattern: str) -> FileList:
    # For an invalid path, os.path returns False or its argument, whereas pathlib raises.
    path = os.path.expanduser(pattern)  # noqa: PTH111
    if pattern == STANDARD_INPUT or os.path.lexists(path):
        if pattern == STANDARD_INPUT or not Path(path).is_dir():
            return FileList([path], [])
        matches = [path]
    else:
        matches = [] if "\0" in path else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
        matches = [match for match in matches if not _is_hidden(Path(match).name)]
    if not matches:
        raise InputError(
            f"No file matches {pattern}. Check the path; offby reads local files only."
        )
    files: list[str] = []
    skipped_files: list[str] = []
    for match in matches:
        if not Path(match).is_dir():
            files.append(match)
            continue
        for entry in _iter_directory(Path(match)):
            (files if _is_table(entry.name) else skipped_files).append(str(entry))
    if not files:
        raise InputError(
            f"The directory {pattern} contains no tables ({', '.join(_TABLE_SUFFIXES)})."
        )
    _reject_versioned_tables(files)
    return FileList(list(dict.fromkeys(files)), skipped_files)


def _iter_directory(directory: Path) -> Iterator[Path]:
    """Yield the files in and below `directory`, except for metadata such as _SUCCESS."""
    try:
        entries = sorted(directory.iterdir())
    except OSError as error:
        raise InputError(f"The directory {directory} cannot be read: {error.strerror}.") from None
    for entry in entries:
        if entry.is_dir():
            yield from () if _is_hidden(entry.name) else _iter_directory(entry)
        elif not _is_hidden(entry.name) or _is_table(entry.name.lstrip("_")):
            yield entry


def _reject_versioned_tables(files: Sequence[str]) -> None:
    """Raise if `files` are in a table whose directory keeps the files of deleted rows."""
    parents = {Path(file).absolute().parent for file in files if file.endswith(".parquet")}
    for directory in {ancestor for parent in parents for ancestor in (parent, *parent.parents)}:
        for name, marker in _VERSIONED_TABLE_MARKERS.items():
            if any(directory.glob(marker)):
                raise InputError(
                    f"{directory} is a versioned table ({name}), so its files may hold deleted or "
                    "replaced rows.\nRead it with Polars or Spark, and pass the resulting frame or "
                    "export it to one Parquet file."
                )


def _is_table(name: str) -> bool:
    return not _is_hidden(name) and name.lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)


def _is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN_PREFIXES) and "=" not in name
