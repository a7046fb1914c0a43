import html
import re

import pytest
from markdown_it import MarkdownIt

import offby

MARKUP_SAMPLES = [
    "<img src=x>", "[a](b)", "**a** _b_ `c`", "a|b", "# a", "- a", "1. a", "~~a~~", "&amp;",
    "a\\", "$a$", "![a](b)", "a_b_c", "www.example.com", "@someone", "#12", ":smile:",
]  # fmt: skip


@pytest.mark.parametrize("text", MARKUP_SAMPLES)
def test_markdown_escapes_input_text(text):
    data = {text: [1, 2, 30], "p": [2, 2, 3], "id": ["x", "y", text], "note": [text] * 3}
    report = offby.evaluate(text, "p", data=data, id="id", by="note")
    for markdown in (report.to_markdown(), offby.check(report, max_mae=1).to_markdown()):
        page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
        tags = set(re.findall(r"<(\w+)", page)) - {"details", "summary", "pre", "code"}
        assert tags <= {"p", "strong", "table", "thead", "tbody", "tr", "th", "td", "ul", "li"}
        assert f"{text} (27 too low)" in html.unescape(page).replace("\u2060", "") or (
            f"<td>{text}</td>" in html.unescape(page).replace("\u2060", "")
        )
        assert page.count("<code>") == page.count("<pre>")
        assert not re.search(r"@\w|#\d|www\.|:smile:", page)
