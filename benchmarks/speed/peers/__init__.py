"""Scripts that do the job with other libraries. Each prints its scores as JSON."""
