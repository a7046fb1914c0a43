"""Read every cell of a file once with Polars: streaming_read.py FILE."""

import sys

import polars as pl

scan = pl.scan_csv if sys.argv[1].endswith(".csv") else pl.scan_parquet
scan(sys.argv[1]).select(pl.all().max()).collect(engine="streaming")
