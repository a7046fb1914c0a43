"""The unscored cells of the worst rows, converted to numbers and dates on demand."""

from dataclasses import dataclass

import polars as pl

from offby.io.parsing.columns import ParseOptions, convert_to_numeric
from offby.io.parsing.inference import infer_column_parser
from offby.io.parsing.labels import convert_to_text


@dataclass(frozen=True)
class WorstCells:
    """The id and the other columns of the top rows, of which the first `row_count` are listed.

    The remaining rows are evidence for each column's type. `is_untyped` is true if the table's
    format stores every cell as text, as CSV does.
    """

    frame: pl.DataFrame
    row_count: int
    parse_options: ParseOptions
    is_untyped: bool

    def __post_init__(self) -> None:
        # A result outlives its table, so it must not read the table again.
        object.__setattr__(
            self, "parse_options", self.parse_options.detach_table(self.frame.columns)
        )

    def get_typed_cells(self, column: str) -> pl.Series:
        """Return the listed cells in their own dtype, or in the one that their text denotes."""
        cells = self.frame[column]
        if self.is_untyped and cells.dtype == pl.String:
            cells = _convert_text(cells, self.parse_options)
        return cells.head(self.row_count)

    def compute_sort_keys(self, column: str) -> list[float | None]:
        """Return the number or date in each listed cell as a rank, or None if it has neither."""
        parser = infer_column_parser(self.frame[column], self.parse_options, min_fraction=0.5)
        if parser.kind == "label":
            return [None] * self.row_count
        values = parser.parse_column(self.frame.head(self.row_count))
        return convert_to_numeric(values).rank("dense").to_list()


def _convert_text(cells: pl.Series, options: ParseOptions) -> pl.Series:
    """Convert `cells` to integers, floats or dates, unless that would lose any of them."""
    parser, frame = infer_column_parser(cells, options), cells.to_frame()
    if parser.kind == "label" or parser.ambiguity:
        return cells
    values = parser.parse_column(frame)
    if len(parser.find_unparsed_rows(frame, values)):
        return cells
    if parser.kind == "date":
        return values.dt.date() if (values.dt.truncate("1d") == values).all() else values
    present = convert_to_text(cells).filter(values.is_not_null())
    if not present.str.contains(r"^-?\d+$").all():
        return values
    # A float cannot hold a long integer id exactly, so integers are parsed from the text.
    integers = cells.cast(pl.Int64, strict=False)
    return integers if integers.count() == len(present) else cells
