"""Write a stream of frames as one CSV or Parquet file."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain
from pathlib import Path
from threading import Event

import polars as pl
from polars.io.plugins import register_io_source

from offby.errors import InputError
from offby.formatting import quote_text
from offby.io.parsing.labels import convert_to_text

_FORMULA_PATTERN = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER_PATTERN = r"^\s*[-+]?[\d.,' ]*([eE][-+]?\d+)?%?$"


def escape_formulas(cells: pl.Series) -> pl.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula.

    >>> escape_formulas(pl.Series(["=1+1", "-2.5", "-2+3", "fine"])).to_list()
    ["'=1+1", '-2.5', "'-2+3", 'fine']
    """
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return cells
    cells = convert_to_text(cells)
    is_formula = cells.str.contains(_FORMULA_PATTERN)
    if not is_formula.any():
        return cells
    is_formula &= ~cells.str.contains(_NUMBER_PATTERN)
    return ("'" + cells).zip_with(is_formula, cells).alias(cells.name)


def write_csv(frames: Iterator[pl.DataFrame], header: Sequence[str], path: Path) -> None:
    """Write comma-separated UTF-8, with formulas escaped."""
    with path.open("wb") as file:
        names = escape_formulas(pl.Series([name or None for name in header], dtype=pl.String))
        names.to_frame().transpose().write_csv(file, include_header=False)
        for frame in frames:
            escaped = frame.with_columns(escape_formulas(cells) for cells in frame)
            escaped.write_csv(file, include_header=False)


def write_parquet(frames: Iterator[pl.DataFrame], header: Sequence[str], path: Path) -> None:
    """Write Parquet with the schema of the first frame, and with `header` where that is valid."""
    frames = map(_convert_objects_to_text, frames)
    first = next(frames)
    # Unlike CSV, it cannot hold a repeated name, and Polars cannot write a wildcard.
    names = {old: new for old, new in zip(first.columns, header, strict=True) if old == new.strip()}
    frames = (_cast_to_schema(frame, first).rename(names) for frame in chain([first], frames))
    context, stop_event = copy_context(), Event()
    errors: list[Exception] = []

    def iter_frames(*_: object) -> Iterator[pl.DataFrame]:  # runs in a Polars thread
        try:
            while (
                not stop_event.is_set() and (frame := context.run(next, frames, None)) is not None
            ):
                yield frame
        except Exception as error:  # Polars would wrap it in its own exception type
            errors.append(error)

    # A sink blocks signal handlers in its calling thread, so it runs in another.
    with ThreadPoolExecutor(max_workers=1) as pool:
        try:
            pool.submit(
                register_io_source(iter_frames, schema=first.rename(names).schema).sink_parquet,
                path,
            ).result()
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).partition("\n")[0]) from error
        finally:
            stop_event.set()
    if errors:
        raise errors[0]


def _convert_objects_to_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(convert_to_text(cells) for cells in frame if cells.dtype == pl.Object)


def _cast_to_schema(frame: pl.DataFrame, template: pl.DataFrame) -> pl.DataFrame:
    widened = pl.concat([template.clear(), frame], how="vertical_relaxed")
    for name, dtype in widened.schema.items():
        if dtype != template.schema[name]:
            raise InputError(
                f"Column {quote_text(name)} is {template.schema[name]} in one file and "
                f"{frame.schema[name]} in another. Write CSV, or predict each file separately."
            )
    return widened


WRITERS_BY_SUFFIX: dict[str, Callable[[Iterator[pl.DataFrame], Sequence[str], Path], None]] = {
    ".csv": write_csv,
    ".parquet": write_parquet,
}
