"""The scores of every model in each group and in each period."""
