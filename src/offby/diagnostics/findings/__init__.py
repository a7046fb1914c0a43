"""One module per finding: a `detect_*` function that returns a `Finding` or None."""
