"""Bundled examples. Both tables are synthetic: neither is market data."""

from offby.examples.laptops import laptop_sales, priced_sales, ten_laptops

__all__ = ["laptop_sales", "priced_sales", "ten_laptops"]
