"""Terminal output: results go to standard output, progress and messages to standard error."""

import io
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, TextIO

from offby.errors import InputError
from offby.io.progress import track_progress
from offby.reporting.document import MAX_WIDTH, Block, escape_control_characters, render_text

PROGRESS_DELAY_SECONDS = 0.7  # a shorter read does not need a progress bar


def render_for_terminal(blocks: Iterable[Block]) -> str:
    """Render `blocks` at the terminal's width, with bold headings if it supports them."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
    template = "\x1b[1m{}\x1b[0m" if _is_terminal(sys.stdout) and not is_plain else "{}"
    width = min(MAX_WIDTH, shutil.get_terminal_size((MAX_WIDTH, 0)).columns)
    return render_text(blocks, width, template.format)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def print_output(text: str, *, is_document: bool) -> None:
    """Print `text` to standard output. A document is UTF-8 whatever the locale."""
    if sys.stdout is None:
        raise InputError("Standard output is closed, so the result cannot be printed.")
    if is_document and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Standard output cannot be written: {error.strerror}.") from None


def print_message(message: str) -> None:
    """Print `message` to standard error if that is writable, with control characters escaped."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(*map(escape_control_characters, message.split("\n")), sep="\n", file=sys.stderr)


def enable_interrupts() -> None:
    """Let SIGINT interrupt a blocking read. The handler that Polars installs would restart it."""
    import_module("polars")
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show a progress bar during long reads, if standard error is a terminal."""
    with ExitStack() as stack:
        if _is_terminal(sys.stderr):
            stack.enter_context(track_progress(_ProgressBar(stack).update))
        yield


class _ProgressBar:
    """A progress bar that appears after `PROGRESS_DELAY_SECONDS`, and closes with `stack`."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._start_time = stack, time.monotonic() + PROGRESS_DELAY_SECONDS
        self._progress: Any = None

    def update(self, row_count: int, fraction_read: float | None) -> None:
        if self._progress is None and time.monotonic() > self._start_time:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TimeElapsedColumn

            columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
            progress = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._progress = self._stack.enter_context(progress)
            progress.add_task("", total=None)
        if self._progress:
            total = None if fraction_read is None else 1.001  # a finished task stops its timer
            description = f"Read {row_count:,} rows"
            self._progress.update(0, description=description, total=total, completed=fraction_read)
