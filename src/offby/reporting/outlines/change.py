"""The change from a reference table."""

from collections.abc import Iterator

from offby.diagnostics.reference.results import Change
from offby.reporting.document import Block, BulletList, Paragraph
from offby.reporting.sentences.change import describe_unshared_columns


def outline_change(change: Change | None, *, is_headline: bool = False) -> Iterator[Block]:
    """Yield the change, its drivers, and the columns that could not be compared."""
    if change is None:
        return
    yield Paragraph(change.text, bold=is_headline)
    if change.drivers:
        yield BulletList([driver.text for driver in change.drivers])
    if unshared := describe_unshared_columns(change):
        yield Paragraph(unshared)
