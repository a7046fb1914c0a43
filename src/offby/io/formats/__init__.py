"""One reader for each file format and in-memory table type."""
