"""Progress callbacks for long passes over a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressCallback = Callable[[int, float | None], None]
_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def track_progress(callback: ProgressCallback) -> Iterator[None]:
    """Call `callback(row_count, fraction_read)` after each batch that is read in this context."""
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


def report_progress(row_count: int, fraction_read: float | None) -> None:
    """Report the rows read in the current pass. `fraction_read` is None if the total is unknown."""
    if callback := _callback.get():
        callback(row_count, fraction_read)
