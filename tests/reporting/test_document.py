from offby.reporting.document import (
    BulletList,
    CodeLine,
    Heading,
    Paragraph,
    TextTable,
    render_markdown,
    render_text,
)

TABLE = TextTable(["name", "n"], [["東京", "1"], ["e\u0301", "100"]], "<>")


def test_render_text_aligns_wide_and_combining_characters():
    assert render_text([TABLE]).splitlines() == ["  name    n", "  東京    1", "  e\u0301     100"]


def test_render_text_wraps_sentences_but_not_code():
    blocks = [Heading("Title"), BulletList(["one two three"]), CodeLine("one two three")]
    assert render_text(blocks, width=11) == "Title\n  - one two\n    three\n  one two three"


def test_render_text_escapes_control_characters():
    assert render_text([Paragraph("a\x1b[2J\u202e")]) == r"a\x1b[2J\u202e"


def test_render_markdown_keeps_column_alignment():
    assert render_markdown([TABLE]).splitlines()[1] == "| --- | ---: |"
