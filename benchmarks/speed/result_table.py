"""Rows of the Markdown result table."""

HEADER = "| work | offby | beside | ratio |\n| --- | --- | --- | --- |"


def format_number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{format_number(seconds * scale)} {unit}"


def format_bytes(byte_count):
    scale, unit = (1e6, "MB") if byte_count >= 1e6 else (1e3, "kB")
    return f"{format_number(byte_count / scale)} {unit}"


def format_row(label, value, reference="", ratio=""):
    return f"| {label} | {value} | {reference} | {ratio} |"


def format_speedup(label, offby_run, peer_name, peer_run):
    """Return a row with the speedup of `offby_run` over `peer_run`."""
    ratio = peer_run.seconds / offby_run.seconds
    return format_row(
        label,
        format_duration(offby_run.seconds),
        f"{peer_name}: {format_duration(peer_run.seconds)}",
        f"{format_number(ratio)}× faster" if ratio >= 1 else f"{format_number(1 / ratio)}× slower",
    )


def format_ratio(label, value, reference_name, reference, format_value=format_duration):
    """Return a row with `value`, a time or a memory size, as a multiple of `reference`."""
    return format_row(
        label,
        format_value(value),
        f"{reference_name}: {format_value(reference)}",
        f"{format_number(value / reference)}× as much",
    )
