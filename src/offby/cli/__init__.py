"""The command line. It parses options, and calls the public functions."""

import gc
import io
import os
import signal
import sys
import traceback
from contextlib import suppress

from offby.cli.terminal import print_message
from offby.errors import InputError, set_option_formatter

# Status 1 is reserved for a failed check.
EXIT_INVALID_INPUT, EXIT_INTERNAL_ERROR, EXIT_INTERRUPTED, EXIT_BROKEN_PIPE = 2, 3, 130, 141


def main() -> None:
    """Run the command line, and exit with its status."""
    # Idle BLAS threads would spin on the cores that read the file, and the garbage collector
    # would repeatedly traverse the imported libraries.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
    gc.set_threshold(100_000)
    streams = [
        stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, io.TextIOWrapper)
    ]
    for stream in streams:
        stream.reconfigure(errors="backslashreplace")
    # The default action of these signals would leave temporary files behind.
    for number in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    status = run_command(sys.argv[1:])
    for stream in streams:
        # After a failed write, the flush at exit would fail again and replace the status.
        with suppress(OSError):
            stream.close()
    gc.freeze()
    sys.exit(status)


def run_command(argv: list[str]) -> int:
    """Parse `argv`, run the selected command, and return the exit status."""
    # These modules import NumPy, which must happen after `main` has configured BLAS.
    from offby.cli.options import format_flag
    from offby.cli.parser import parse_arguments

    try:
        arguments = parse_arguments(argv)
        with set_option_formatter(format_flag):
            return int(arguments.run(arguments) or 0)
    except InputError as error:
        print_message(str(error))
        return EXIT_INVALID_INPUT
    except MemoryError:
        print_message(
            "There is not enough memory for this table. Keep fewer columns, or use Parquet or CSV."
        )
        return EXIT_INVALID_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # as in `offby ... | head`
        return EXIT_BROKEN_PIPE
    except OSError as error:  # such as a full temporary directory
        print_message(f"offby cannot continue: {error}")
        return EXIT_INVALID_INPUT
    except SystemExit:
        raise
    except BaseException:  # a panic in Polars is not an Exception
        print_message(f"{traceback.format_exc()}This is a bug in offby, not a failed check.")
        return EXIT_INTERNAL_ERROR
