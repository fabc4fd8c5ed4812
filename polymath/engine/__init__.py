"""Local models: loading, sampling and log-probabilities."""
