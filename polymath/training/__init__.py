"""The worker: warm-up, GRPO, checkpoints and export."""
