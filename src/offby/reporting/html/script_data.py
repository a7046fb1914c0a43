"""The data that a page embeds for its scripts."""

import gzip
import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from offby.diagnostics.results import Evaluation
from offby.reporting.html.charts.primitives import COLORS, Chart, PlotlySpec
from offby.reporting.serialization.scorecard import convert_to_json

# Two of these 91 characters hold 13 bits. Base64 would make the page 150 kB larger, and over 2 MB.
# Without "<", the text cannot end its script element. unpack.js is the decoder.
_ALPHABET = np.array([code for code in range(ord("#"), ord("~") + 1) if code != ord("<")], np.uint8)
_BITS_PER_PAIR = 13
_GUARD_DIGITS = 1  # beyond those that a hover label shows, so that points stay apart under zoom


def pack_text(text: str) -> Markup:
    """Return the gzip stream of `text` as its byte count, a space, and its bits in base 91."""
    stream = np.frombuffer(gzip.compress(text.encode(), mtime=0), np.uint8)
    bits = np.unpackbits(stream)
    words = np.pad(bits, (0, -len(bits) % _BITS_PER_PAIR)).reshape(-1, _BITS_PER_PAIR)
    values = words @ (1 << np.arange(_BITS_PER_PAIR, dtype=np.uint16)[::-1])
    digits = np.column_stack(np.divmod(values, len(_ALPHABET)))
    return Markup(f"{len(stream)} {_ALPHABET[digits].tobytes().decode()}")


@cache
def pack_plotly() -> Markup:
    """Return the script of the installed Plotly, which is located without importing it."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return pack_text(Path(str(path)).read_text(encoding="utf-8"))


def pack_charts(charts: Mapping[str, Chart]) -> Markup:
    """Return the charts as packed JSON. A trace's `text` is an index into shared `pointLabels`."""
    point_labels: dict[tuple[str, ...], int] = {}

    def compact_trace(trace: PlotlySpec, digits: int | None) -> PlotlySpec:
        if not digits or "text" not in trace:
            return trace
        spec = f".{digits + _GUARD_DIGITS}g"
        rounded = {axis: [float(format(value, spec)) for value in trace[axis]] for axis in "xy"}
        index = point_labels.setdefault(tuple(trace["text"]), len(point_labels))
        return trace | rounded | {"text": index}

    specs = {
        name: {
            "data": [compact_trace(trace, chart.point_digits) for trace in chart.data],
            "layout": chart.layout,
            "rowAnnotations": chart.row_annotations,
            "aspectRatio": chart.aspect_ratio,
        }
        for name, chart in charts.items()
    }
    return pack_text(
        _dump_json({"colors": COLORS, "charts": specs, "pointLabels": [*point_labels]})
    )


def serialize_row_moments(evaluation: Evaluation) -> Markup:
    """Return the arguments of `computeScores` in scores.js: the worst rows, and the remainder."""
    remainder = evaluation.plot_data.remainder
    data = {
        "rows": [
            {"actual": row.actual, "predicted": row.predicted, "weight": row.weight}
            for row in evaluation.worst
        ],
        "remainder": {
            "count": int(remainder.row_count),
            "weight": float(remainder.weight),
            "bias": float(remainder.bias),
            "mae": float(remainder.mae),
            "rmse": float(remainder.rmse),
            "anchor": float(remainder.anchor),
            "offset": float(remainder.offset),
            "standardDeviation": float(remainder.standard_deviation),
        },
    }
    return Markup(_dump_json(data))


def _dump_json(data: Any) -> str:
    return json.dumps(convert_to_json(data), ensure_ascii=False, separators=(",", ":"))
