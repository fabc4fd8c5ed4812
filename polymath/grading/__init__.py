"""Token counts, numbers, answer matching and judges."""
