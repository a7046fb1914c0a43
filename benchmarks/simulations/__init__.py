"""Seeded simulations of how often offby's intervals, findings, verdicts and leads are right."""
