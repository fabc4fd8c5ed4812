"""Scoring, simulating, auditing and evaluating."""
