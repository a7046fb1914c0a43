"""The waterfall from the reference score to the current one."""

from offby.diagnostics.reference.results import Change, Driver
from offby.reporting.html.charts.bars import BarSpec, build_horizontal_bar_chart
from offby.reporting.html.charts.primitives import Chart
from offby.reporting.metric_text import format_metric_value
from offby.reporting.sentences.change import format_signed_value

_ROUNDING_TOLERANCE = 1e-9


def build_change_chart(change: Change) -> Chart:
    """Chart each driver, and the rest of the mix and within parts, so that the steps add up."""
    metric = change.test.metric
    within = sum(driver.contribution for driver in change.drivers if driver.kind == "within")
    mix = sum(driver.contribution for driver in change.drivers if driver.kind != "within")
    steps = [(_format_driver_label(driver), driver.contribution) for driver in change.drivers]
    remainders = {
        "rest of the mix" if mix else "a different mix of rows": change.mix - mix,
        "other like rows" if within else "errors on like rows": change.within - within,
    }
    tolerance = _ROUNDING_TOLERANCE * abs(change.current)
    steps += [(name, value) for name, value in remainders.items() if abs(value) > tolerance]

    def build_total_bar(name: str, value: float) -> BarSpec:
        size = abs(value) if metric.direction == "zero" else value
        return BarSpec(name, size, format_metric_value(metric, value), "baseline")

    bars = [build_total_bar("on the reference", change.reference)]
    for name, value in steps:
        color = "error" if (value > 0) != (metric.direction == "maximize") else "actual"
        base = bars[-1].base + bars[-1].value
        bars.append(BarSpec(name, value, format_signed_value(metric, value), color, base=base))
    bars.append(build_total_bar("now", change.current))
    note = f"{metric.label}, step by step. Orange makes it worse, and blue better."
    return build_horizontal_bar_chart(change.text, note, bars)


def _format_driver_label(driver: Driver) -> str:
    if driver.kind == "mix":
        prefix = "more rows" if driver.current_share > driver.reference_share else "fewer rows"
    else:
        prefix = "new" if driver.kind == "new_level" else "errors"
    return f"{prefix}: {driver.where}"
