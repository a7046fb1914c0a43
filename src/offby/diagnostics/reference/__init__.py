"""Explain the change in a metric between a reference table and the current one."""
