"""From saved episodes to figures, comparisons and a decision."""
