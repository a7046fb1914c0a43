"""A regular package, so that a dependency that installs `tests` does not shadow it."""
