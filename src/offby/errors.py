"""Exception and warning types, and the spelling of options in error messages."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

OptionFormatter = Callable[[str, object], str]


class InputError(ValueError):
    """The input is invalid. The message names the location, the cause and the remedy."""

    __module__ = "offby"


class InputWarning(UserWarning):
    """Something was skipped or assumed, in a call whose result has no notes."""

    __module__ = "offby"


def emit_warning(message: str) -> None:
    """Issue an `InputWarning`, attributed to the innermost caller outside this package."""
    frame, stack_level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "offby":
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(message, InputWarning, stacklevel=stack_level)


class RowError(Exception):
    """An invalid row. The table that owns `row_locator` translates it into an `InputError`."""

    def __init__(self, row_locator: int, message: str) -> None:
        super().__init__(row_locator, message)
        self.row_locator, self.message = row_locator, message


def _format_keyword(name: str, value: object) -> str:
    if value is None:
        return f"{name}="
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


_option_formatter: ContextVar[OptionFormatter] = ContextVar(
    "option_formatter", default=_format_keyword
)


def format_option(name: str, value: object = None) -> str:
    """Spell the Python keyword `name`, with an optional `value`, for the interface in use.

    >>> format_option("missing", "drop"), format_option("time")
    ('missing="drop"', 'time=')
    """
    return _option_formatter.get()(name, value)


@contextmanager
def set_option_formatter(formatter: OptionFormatter) -> Iterator[None]:
    """Make `format_option` call `formatter` within the context."""
    token = _option_formatter.set(formatter)
    try:
        yield
    finally:
        _option_formatter.reset(token)
