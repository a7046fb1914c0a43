"""Atomic file output that never overwrites an input, and temporary files."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from offby.errors import InputError


class FileFormat(NamedTuple):
    """A kind of output. It may replace only a file with one of `suffixes`, or with `signature`."""

    description: str
    suffixes: tuple[str, ...]
    signature: bytes  # occurs within the first `_SIGNATURE_BYTES` of each such output


PAGE_FORMAT = FileFormat("an HTML page", (".html", ".htm"), b"<!doctype html>")
MODEL_FORMAT = FileFormat("a saved model", (".json",), b'"offby-model"')
_SIGNATURE_BYTES = 64
_STDIN_DESCRIPTOR = 0


class SpoolFile:
    """A temporary path that is deleted when this object is garbage collected."""

    def __init__(self) -> None:
        directory = tempfile.mkdtemp(prefix="offby-")
        self.path = Path(directory, "spool")
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)


def require_writable(
    path: str | os.PathLike[str],
    input_paths: Iterable[Path] = (),
    file_format: FileFormat | None = None,
) -> Path:
    """Return the resolved `path`. Raise if it is an input, or a file of another format."""
    try:
        target = Path(path).expanduser().resolve()
        exists = target.exists()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} cannot be written: {error}.") from None
    if not target.parent.is_dir():
        raise InputError(
            f"{path} cannot be written: its directory does not exist. Create it first."
        )
    if not exists:
        return target
    if not target.is_file():
        raise InputError(f"{path} is a directory or a device. Pass the path of a regular file.")
    inputs: list[Path | int] = [*input_paths, _STDIN_DESCRIPTOR]
    if any(_is_same_file(target, source) for source in inputs):
        raise InputError(f"{path} is one of the inputs. Pass a different output path.")
    if file_format and target.suffix.lower() not in file_format.suffixes:
        with target.open("rb") as file:
            prefix = file.read(_SIGNATURE_BYTES)
        if prefix and file_format.signature not in prefix:
            raise InputError(
                f"{path} exists and is not {file_format.description}, so it is not replaced. "
                f"Pass a path that ends in {file_format.suffixes[0]}."
            )
    return target


def _is_same_file(path: Path, other: Path | int) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116
    return False


@contextmanager
def open_atomic_path(
    path: str | os.PathLike[str],
    input_paths: Iterable[Path] = (),
    file_format: FileFormat | None = None,
) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block does not raise."""
    target = require_writable(path, input_paths, file_format)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".offby-") as directory:
            temporary_path = Path(directory, "output")
            yield temporary_path
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def write_text(
    path: str | os.PathLike[str],
    text: str,
    input_paths: Iterable[Path] = (),
    file_format: FileFormat | None = None,
) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with open_atomic_path(path, input_paths, file_format) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="backslashreplace")
