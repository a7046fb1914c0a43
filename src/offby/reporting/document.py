"""A document model of six block types, and its renderers for the terminal and Markdown."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

MAX_WIDTH = 100
# C0 and C1 controls, line separators, and bidirectional overrides and isolates.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?=\s|$)|^\d+(?=[.)]\s)"
)
# GitHub links addresses, mentions and emoji even when escaped, but not across a word joiner.
_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//|[a-z_+]+:)|(?<=www)(?=\.)", re.I)


@dataclass(frozen=True)
class Paragraph:
    """Wrapped text. A bold paragraph is a headline."""

    text: str
    bold: bool = False


@dataclass(frozen=True)
class Heading:
    """The title of the blocks that follow."""

    text: str


@dataclass(frozen=True)
class BulletList:
    """An unordered list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class CodeLine:
    """A command, which is never wrapped. In a terminal it directly follows the previous block."""

    text: str
    label: str = ""


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells. `alignments` holds ``<`` or ``>`` for each column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    alignments: str
    private_column_count: int = 0  # of the last columns, which Markdown omits


@dataclass(frozen=True)
class Details:
    """Blocks that the short output omits: a terminal skips them, and Markdown folds them."""

    blocks: Sequence["Block"]


Block = Paragraph | Heading | BulletList | CodeLine | TextTable | Details


def expand_details(blocks: Iterable[Block], *, verbose: bool = True) -> Iterator[Block]:
    """Yield `blocks` with each `Details` replaced by its contents if `verbose`."""
    for block in blocks:
        if verbose and isinstance(block, Details):
            yield from expand_details(block.blocks)
        else:
            yield block


def escape_control_characters(text: str) -> str:
    r"""Replace control characters with escape sequences, so that a terminal does not run them.

    >>> print(escape_control_characters("a\x1b[31m\n"))
    a\x1b[31m\n
    """
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def render_text(
    blocks: Iterable[Block], width: int = MAX_WIDTH, style_heading: Callable[[str], str] = str
) -> str:
    """Render `blocks` for a terminal of `width` columns, passing bold text to `style_heading`."""

    def wrap_text(text: str, initial_indent: str = "", subsequent_indent: str = "") -> str:
        return textwrap.fill(
            escape_control_characters(text),
            width,
            initial_indent=initial_indent,
            subsequent_indent=subsequent_indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    output = ""
    for block in blocks:
        match block:
            case Heading() | Paragraph(bold=True):
                output += style_heading(wrap_text(block.text))
            case Paragraph():
                output += wrap_text(block.text)
            case BulletList():
                output += "\n".join(wrap_text(item, "  - ", "    ") for item in block.items)
            case CodeLine():
                text = escape_control_characters(block.text)
                output = f"{output.rstrip()}\n{block.label or ' '} {text}"
            case Details():
                continue
            case TextTable():
                output += _render_text_table(block)
        output += "\n" if isinstance(block, Heading) else "\n\n"
    return output.rstrip()


def _measure_display_width(text: str) -> int:
    """Count terminal columns: 0 for a combining character and 2 for a wide one."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )


def _pad_cell(cell: str, width: int, alignment: str) -> str:
    padding = " " * (width - _measure_display_width(cell))
    return f"  {cell}{padding}" if alignment == "<" else f"  {padding}{cell}"


def _render_text_table(table: TextTable) -> str:
    rows = [
        list(map(escape_control_characters, row)) for row in (table.header, *table.rows) if any(row)
    ]
    widths = [max(map(_measure_display_width, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "".join(map(_pad_cell, row, widths, table.alignments)).rstrip() for row in rows
    )


def _escape_markdown(text: str) -> str:
    text = _AUTOLINK.sub("\u2060", escape_control_characters(text).strip())
    return _MARKDOWN_SYNTAX.sub(
        lambda match: f"{match[0]}\\" if match[0].isdigit() else f"\\{match[0]}", text
    )


def render_markdown(blocks: Iterable[Block]) -> str:
    """Render `blocks` as GitHub Flavored Markdown, with all text escaped.

    All `Details` are folded into one element at the end.
    """
    summary: list[Block] = []
    details: list[Block] = []
    for block in blocks:
        (details if isinstance(block, Details) else summary).append(block)
    if details := list(expand_details(details)):
        summary.append(Details(details))
    return "\n\n".join(map(_render_markdown_block, summary))


def _render_markdown_block(block: Block) -> str:
    match block:
        case Heading() | Paragraph(bold=True):
            return f"**{_escape_markdown(block.text)}**"
        case Paragraph():
            return _escape_markdown(block.text)
        case BulletList():
            return "\n".join(f"- {_escape_markdown(item)}" for item in block.items)
        case CodeLine():
            return f"{block.label}\n~~~\n {escape_control_characters(block.text)}\n~~~".lstrip()
        case Details():
            contents = render_markdown(block.blocks)
            return f"<details>\n<summary>Details</summary>\n\n{contents}\n\n</details>"
        case TextTable():
            shared = slice(len(block.header) - block.private_column_count)
            delimiters = ["---:" if side == ">" else "---" for side in block.alignments[shared]]
            header, *rows = (
                map(_escape_markdown, row[shared]) for row in (block.header, *block.rows)
            )
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, delimiters, *rows))
