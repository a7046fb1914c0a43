import errno
import os
from pathlib import Path

import pytest

from offby import InputError
from offby.io.output import SpoolFile, open_atomic_path, write_text
from tests.io.tables import write_file


def raise_during_write(error):
    with open_atomic_path("out.csv") as temporary_path:
        temporary_path.write_text("half")
        raise error


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_failed_write_keeps_existing_file(error, expected_type):
    write_file("old", "out.csv")
    with pytest.raises(expected_type):
        raise_during_write(error)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.csv": "old"}


def test_write_text_keeps_permissions():
    Path(write_file("old", "out")).chmod(0o600)
    write_text("out", "né")
    assert (Path("out").read_bytes(), Path("out").stat().st_mode & 0o777) == (b"n\xc3\xa9", 0o600)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_write_text_rejects_link_to_input(link):
    link(write_file("data", "in.csv"), "alias.csv")
    with pytest.raises(InputError, match="is one of the inputs"):
        write_text("alias.csv", "", [Path("in.csv")])
    assert Path("in.csv").read_text() == "data"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".", "is a directory"),
        ("no/out", "directory does not exist"),
        ("x" * 300, "cannot be written"),
    ],
)
def test_write_text_rejects_unwritable_path(path, message):
    with pytest.raises(InputError, match=message):
        write_text(path, "")


def test_spool_file_is_deleted_on_collection():
    spool = SpoolFile()
    directory = spool.path.parent
    spool.path.write_text("rows")
    del spool
    assert not directory.exists()
