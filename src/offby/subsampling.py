"""Deterministic subsampling."""


def make_stride_slice(length: int, max_count: int) -> slice:
    """Return a slice that selects at most `max_count` evenly spaced indices below `length`.

    >>> list(range(10))[make_stride_slice(10, 4)]
    [0, 3, 6, 9]
    """
    return slice(None, None, length // max_count + 1)
