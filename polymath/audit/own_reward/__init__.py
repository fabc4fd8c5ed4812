"""The audit of a person's own reward. docs/rewards.md describes it."""
