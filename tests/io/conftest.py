import pytest

from offby.io.formats import text_file


@pytest.fixture(autouse=True)
def _change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["one chunk", "tiny chunks"])
def chunk_size(request, monkeypatch):
    """Run a test twice: with the default chunk size, and with a few lines in each chunk."""
    if request.param == "tiny chunks":
        monkeypatch.setattr(text_file, "CHUNK_BYTES", 24)
