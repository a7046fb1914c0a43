"""What delimited files and worksheets share: a header to find, and rows that are not data."""
