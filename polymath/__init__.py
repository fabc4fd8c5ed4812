"""Teach a small language model to be right in fewer tokens, and check the reward that taught it."""

__version__ = "0.1.0"
