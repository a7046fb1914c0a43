"""Input and output: arrays, data frames and files as tables, and atomic writes."""
