"""Attack a reward, and check an environment."""
