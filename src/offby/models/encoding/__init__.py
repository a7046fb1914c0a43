"""From table columns to a design matrix."""
