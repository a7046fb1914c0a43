"""Benchmarks and simulations. See docs/speed.md and docs/methods.md."""
