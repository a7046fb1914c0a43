"""Read what fastexcel does not expose from the XML of a workbook: formulas and merged ranges."""

import html
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from offby.errors import InputError

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000
_WORKBOOK_PART = "xl/workbook.xml"
_SHEETS_PATH = "{*}sheets/{*}sheet"
_ERROR_TYPE = re.compile(rb' t="e"(?=[^<>]*>)')
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_FORMULA_CELL = re.compile(
    rb' r="(?P<column>[A-Z]+)(?P<row>\d+)"(?P<attributes>[^<>]*)>\s*'
    rb"<(?:\w+:)?f\b(?P<options>[^<>]*)>(?:(?P<formula>[^<]*)</(?:\w+:)?f>)?"
    rb"\s*(?:<(?:\w+:)?v>(?P<value>[^<]*))?"
)
_SHARED_INDEX = re.compile(rb'si="(\d+)"')
_AGGREGATED_COLUMN = re.compile(
    rb"(?i)(?:SUM|AVERAGE|SUBTOTAL)\((?:\d+,\s*)?(?:\$?([A-Z]+)\$?\d+[:,]\$?\1\$?\d|\w*\[[^@\[\]])"
)


class Formula(NamedTuple):
    """A formula cell. `column` and `row` count from 0."""

    column: int
    row: int
    text: str
    is_calculated: bool
    is_aggregate: bool  # whether it sums or averages cells of its own column


class MergedRange(NamedTuple):
    """The first column of a range of merged cells, and the slice of its rows."""

    column: int
    start: int
    stop: int


class XlsxArchive:
    """The parts of a workbook that is within the size limits."""

    def __init__(self, path: Path, title: str) -> None:
        self._content = path.read_bytes()
        with zipfile.ZipFile(io.BytesIO(self._content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{title} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which is the "
                    "limit. Save the sheet as CSV."
                )
            if _WORKBOOK_PART not in archive.namelist():
                raise InputError(
                    f"{title} is a ZIP archive, but not an xlsx workbook. Extract it, or save the "
                    "table as xlsx or CSV."
                )
            self._parts = {name: archive.read(name) for name in archive.namelist()}
        workbook = ElementTree.fromstring(self._parts[_WORKBOOK_PART])
        # The date of a cell that has only a time of day.
        self.epoch = "1904-01-01" if _has_flag(workbook, "workbookPr", "date1904") else "1899-12-31"
        self.hidden_sheet_names = {
            sheet.get("name")
            for sheet in workbook.iterfind(_SHEETS_PATH)
            if sheet.get("state", "visible") != "visible"
        }
        # Libraries that do not calculate store a placeholder, and ask Excel to recalculate.
        self._may_have_placeholders = _has_flag(workbook, "calcPr", "fullCalcOnLoad")
        self._sheet_parts = _map_sheet_parts(workbook, self._parts["xl/_rels/workbook.xml.rels"])
        if any(_measure_area(self._parts[part]) > MAX_CELLS for part in self._sheet_parts.values()):
            raise InputError(
                f"{title} has a sheet that spans more than {MAX_CELLS:,} cells, which is the "
                "limit. Delete stray cells far from the table, or save the sheet as CSV."
            )

    @property
    def sheet_names(self) -> list[str]:
        """The names of the worksheets, which excludes chart sheets."""
        return list(self._sheet_parts)

    def serialize_workbook(self) -> bytes:
        """Return the workbook with error cells as text. fastexcel rejects some, such as #SPILL!."""
        sheets = set(self._sheet_parts.values())
        if not any(_ERROR_TYPE.search(self._parts[name]) for name in sheets):
            return self._content
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, xml in self._parts.items():
                archive.writestr(name, _ERROR_TYPE.sub(b' t="str"', xml) if name in sheets else xml)
        return buffer.getvalue()

    def list_merged_ranges(self, sheet: str) -> list[MergedRange]:
        """Return the merged ranges of `sheet` that span several rows."""
        return [
            MergedRange(_parse_column_letters(letters), int(first_row) - 1, int(last_row))
            for letters, first_row, last_row in _MERGED_RANGE.findall(self._get_xml(sheet))
            if first_row != last_row
        ]

    def iter_formulas(self, sheet: str) -> Iterator[Formula]:
        """Yield the formulas of `sheet` that are aggregates or were never calculated."""
        xml = self._get_xml(sheet)
        if b"f>" not in xml:
            return
        shared: dict[bytes, tuple[bytes, bool]] = {}
        for cell in _FORMULA_CELL.finditer(xml):
            text = cell["formula"] or b""
            match = _AGGREGATED_COLUMN.match(text)
            is_aggregate = bool(match and match[1] in (None, cell["column"]) and text[-1:] == b")")
            if index := _SHARED_INDEX.search(cell["options"]):  # only the first has the text
                text, is_aggregate = shared.setdefault(index[1], (text, is_aggregate))
            is_empty = not cell["value"] and b't="str"' not in cell["attributes"]
            is_placeholder = is_empty or (self._may_have_placeholders and cell["value"] == b"0")
            if is_placeholder or is_aggregate:
                column, row = _parse_column_letters(cell["column"]), int(cell["row"]) - 1
                formula = "=" + html.unescape(text.decode(errors="replace"))
                yield Formula(column, row, formula, not is_placeholder, is_aggregate)

    def _get_xml(self, sheet: str) -> bytes:
        return self._parts[self._sheet_parts[sheet]]


def _has_flag(workbook: ElementTree.Element, tag: str, attribute: str) -> bool:
    return any(node.get(attribute) in ("1", "true") for node in workbook.iterfind("{*}" + tag))


def _map_sheet_parts(workbook: ElementTree.Element, relationships: bytes) -> dict[str, str]:
    """Map the name of each worksheet to the name of its part."""
    targets = {
        node.get("Id"): "xl/" + node.get("Target", "").removeprefix("/").removeprefix("xl/")
        for node in ElementTree.fromstring(relationships)
        if node.get("Type", "").endswith("/worksheet")
    }
    return {
        sheet.get("name", ""): targets[value]
        for sheet in workbook.iterfind(_SHEETS_PATH)
        for key, value in sheet.items()
        if key.endswith("}id") and value in targets
    }


def _parse_column_letters(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1])) - 1


def _measure_area(xml: bytes) -> int:
    """Bound the rectangle around the cells, for which fastexcel allocates memory."""
    row_count = max((int(row[1]) for row in re.finditer(rb'row r="(\d{1,9})"', xml)), default=0)
    columns = {cell[1] for cell in re.finditer(rb' r="([A-Z]{2,4})\d[^<>]*[^/]>', xml)}
    return row_count * (max(map(_parse_column_letters, [b"Z", *columns])) + 1)
