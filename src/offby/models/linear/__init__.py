"""Linear models: solvers, cross-validation and serialization."""
