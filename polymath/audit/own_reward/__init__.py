"""What the audit adds for a reward function: its form, more exploits, a search and findings."""
