"""Read a text file as UTF-8 chunks of complete lines."""

import codecs
import gzip
import io
import math
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from offby.errors import InputError, format_option

CHUNK_BYTES = 4 << 20
MAX_LINE_BYTES = 16 << 20
_HEAD_LINES, _HEAD_BYTES = 400, 1 << 19
_MAX_LOOKAHEAD_BYTES = 1 << 16
_ENCODINGS = ("utf_8", "utf_16", "cp1252")
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)")
# In Windows-1252 these bytes are accented letters, of which no Western word has four in a row.
_NON_LATIN_WORD = re.compile(rb"[\xc0-\xff]{4}")


class Chunk(NamedTuple):
    """Complete lines, each with its original terminator: LF, CRLF or CR."""

    data: bytes
    fraction_read: float
    is_first: bool
    is_last: bool


@dataclass(frozen=True)
class TextFile:
    """A plain or gzip-compressed text file."""

    path: Path
    title: str
    encoding: str | None

    def read_head(self) -> bytes:
        """Return the first lines: enough for a title, the header and some rows."""
        head = b""
        with closing(self.iter_chunks()) as chunks:
            for chunk in chunks:
                head += chunk.data
                length, line_count = _measure_lines(head, _HEAD_LINES)
                if line_count == _HEAD_LINES or length > _HEAD_BYTES:
                    return head[: min(length, head.find(b"\n", _HEAD_BYTES) + 1 or length)]
        return head

    def iter_chunks(self, skipped_line_count: int = 0) -> Generator[Chunk, None, None]:
        """Read the file, except for its first `skipped_line_count` lines."""
        try:
            size, is_first = self.path.stat().st_size, True
            with self.path.open("rb") as file:
                stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                blocks = _convert_to_utf8(_iter_blocks(stream), self.encoding)
                for data, is_last in self._align_to_lines(blocks):
                    length, line_count = _measure_lines(data, skipped_line_count)
                    skipped_line_count -= line_count
                    if length < len(data):
                        yield Chunk(data[length:], file.tell() / max(size, 1), is_first, is_last)
                        is_first = False
        except UnicodeError as error:
            raise InputError(
                f"{self.title} cannot be decoded as text ({error}).\nIf it is a table, specify "
                f"its encoding with {format_option('encoding')}, or save it as UTF-8."
            ) from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"{self.title} is corrupt or truncated ({error}). Copy it again."
            ) from None

    def _align_to_lines(self, blocks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
        """Yield complete lines, and whether they are the last."""
        data = b""
        for index, block in enumerate(filter(None, blocks)):
            end = data.rfind(b"\n") + 1
            if end := data.rfind(b"\r", end, -1) + 1 or end:  # a final CR may be half of a CRLF
                yield data[:end], False
            data = data[end:] + (block if index else block.removeprefix(codecs.BOM_UTF8))
            if len(data) > MAX_LINE_BYTES and not _LINE.match(data, 0, MAX_LINE_BYTES + 1):
                raise InputError(
                    f"{self.title} has a line of more than {MAX_LINE_BYTES >> 20} MB, which is "
                    "the limit. Check that it is a table."
                )
        if data:
            yield data if data.endswith(b"\n") else data + b"\n", True


def _measure_lines(data: bytes, max_line_count: int) -> tuple[int, int]:
    """Return the total length and the count of the first `max_line_count` lines."""
    ends = [line.end() for line in islice(_LINE.finditer(data), max_line_count)]
    return max(ends, default=0), len(ends)


def _iter_blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield blocks that end at a line terminator if one is near, and so not inside a character."""
    remainder, size = b"", min(_HEAD_BYTES, CHUNK_BYTES)  # `read_head` reads the first block too
    while True:
        block, lookahead = _read_through_line(stream, size)
        if not block:
            break
        block, size = remainder + block, CHUNK_BYTES
        # `readline` does not stop at the CR that terminates lines on classic Mac OS.
        found_newline = len(lookahead) < _MAX_LOOKAHEAD_BYTES
        end = len(block) if found_newline else block.rfind(b"\r") + 1 or len(block)
        remainder = block[end:]
        yield block[:end]
    yield remainder


def _read_through_line(stream: io.BufferedIOBase, size: int) -> tuple[bytes, bytes]:
    """Read `size` bytes and the rest of their last line. Return all bytes, and that rest."""
    if isinstance(stream, gzip.GzipFile):
        return stream.read(size) + (lookahead := stream.readline(_MAX_LOOKAHEAD_BYTES)), lookahead
    # Seeking avoids a concatenation, which would take a tenth of the total read time.
    start = stream.tell()
    stream.seek(start + size)
    lookahead = stream.readline(_MAX_LOOKAHEAD_BYTES)
    stream.seek(start)
    return stream.read(size + len(lookahead)), lookahead


def _convert_to_utf8(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """Decode from the first block that is not ASCII."""
    decoder = None
    for block in blocks:
        if decoder is None and (encoding or not block.isascii()):
            decoder = codecs.getincrementaldecoder(encoding or _detect_encoding(block))()
        yield decoder.decode(block).encode() if decoder else block
    if decoder:
        decoder.decode(b"", final=True)


def _detect_encoding(block: bytes) -> str:
    from charset_normalizer import from_bytes

    if block.endswith((b"\n", b"\r")):  # possibly half of a UTF-16 code unit
        block = block[: len(block) & ~1]
    # The library ranks short UTF-8 below its Windows-1252 misreading, so _ENCODINGS sets the order.
    matches = from_bytes(
        block, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    names = (match.encoding for match in matches)
    encoding = min(names, key=_ENCODINGS.index, default=_ENCODINGS[0])
    if encoding == "cp1252" and _NON_LATIN_WORD.search(block):
        raise UnicodeError("it is neither UTF-8, UTF-16 nor Windows-1252")
    return encoding
