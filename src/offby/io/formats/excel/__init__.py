"""Workbooks in the xlsx format."""
