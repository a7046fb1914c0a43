"""The lead search: propose slices on discovery rows, and test them on validation rows."""
