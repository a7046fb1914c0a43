"""Detect a file's format from its content, regardless of its name."""

import re
from pathlib import Path

from offby.errors import InputError
from offby.io.column_names import RequiredColumns
from offby.io.formats.arrow import open_ipc, open_parquet
from offby.io.formats.text_file import TextFile
from offby.io.options import ReadOptions
from offby.io.table import StoredTable


def open_by_content(
    path: Path, title: str, required_columns: RequiredColumns, options: ReadOptions
) -> StoredTable:
    """Open one regular file with the reader that its signature or first lines select."""
    with path.open("rb") as file:
        signature = file.read(8)
    if signature.startswith(b"PAR1"):
        return open_parquet(path, title, options)
    if signature.startswith(b"ARROW1"):
        return open_ipc(path, title, options, is_stream=False)
    if signature.startswith(b"\xff\xff\xff\xff"):  # Arrow IPC stream
        return open_ipc(path, title, options, is_stream=True)
    if signature.startswith(b"PK\x03\x04"):  # ZIP
        from offby.io.formats.excel.table import ExcelTable

        return ExcelTable(path, title, required_columns, options)
    if signature.startswith(b"\xd0\xcf\x11\xe0"):  # OLE2 compound file
        raise InputError(
            f"{title} is an xls or password-protected workbook. Save it as plain xlsx or CSV."
        )
    text_file = TextFile(path, title, options.get("encoding"))
    head = text_file.read_head()
    if re.match(rb"\s*\[\s*\{", head):
        raise InputError(
            f"{title} is one JSON array. Write it as JSON Lines, with one object on each line."
        )
    # A comment or a code fence before the first object is then reported as an invalid line.
    if re.match(rb'\s*((//|```).*\n\s*)?\{\s*["}]', head):
        from offby.io.formats.json_lines import JsonLinesTable

        return JsonLinesTable(text_file, options)
    from offby.io.formats.csv.table import CsvTable

    return CsvTable(text_file, head, required_columns, options)
