"""Shorten long names, and keep different names different."""

from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix


class Abbreviation(str):
    """A shortened name. A page shows `full_text` on hover."""

    full_text = ""


def truncate_middle(text: str, width: int = 36) -> str:
    """Truncate `text` in the middle, because long names often differ only at one end.

    >>> truncate_middle("warehouse-0017", 9)
    'ware…0017'
    """
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def abbreviate_names(names: Sequence[str], width: int = 36) -> list[str]:
    """Truncate `names` to about `width` characters, with equal results only for equal names.

    >>> names = [f"warehouse of the {side} side of town" for side in ("north", "east")]
    >>> abbreviate_names(names, 16)
    ['ware…the north…', 'ware…the east …']
    """
    labels: dict[str, str] = {}
    for label, group in _group_by_label({n: truncate_middle(n, width) for n in names}).items():
        labels |= _cut_at_difference(group, width) if len(group) > 1 else {group[0]: label}
    # Names that differ at several distant positions can still collide.
    for label, group in _group_by_label(labels).items():
        if len(group) > 1:
            labels |= {name: f"{label} #{number}" for number, name in enumerate(group, 1)}
    return [_attach_full_text(labels[name], name) for name in names]


def _attach_full_text(label: str, name: str) -> str:
    if label == name:
        return name
    abbreviation = Abbreviation(label)
    abbreviation.full_text = name
    return abbreviation


def _group_by_label(labels: dict[str, str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, label in labels.items():
        groups[label].append(name)
    return groups


def _cut_at_difference(names: list[str], width: int) -> dict[str, str]:
    """Keep the start of each name, and a window around the first character that differs."""
    head_length = width // 4
    prefix = commonprefix(names)  # noqa: RUF071 (these are not paths)
    start = max(head_length, len(prefix) - head_length)
    end = start + width - head_length - 3
    separator = "…" if start > head_length else ""
    return {
        name: f"{name[:head_length]}{separator}{name[start:end]}{'…' if name[end:] else ''}"
        for name in names
    }
