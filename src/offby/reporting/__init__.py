"""Sentences, text, Markdown, JSON and HTML for results. Nothing here computes a statistic."""
