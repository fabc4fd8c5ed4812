"""`polymath shorten`: from a file of tasks to a run's config, and from that run to a decision."""
