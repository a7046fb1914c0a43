"""Import the libraries that offby's report needs, and read a file once: read_only.py CSV."""

import sys

import polars as pl
import scipy.special  # noqa: F401

pl.read_csv(sys.argv[1])
