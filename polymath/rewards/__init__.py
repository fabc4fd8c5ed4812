"""Rewards that any single-turn environment can use. Each is a value of the type `Reward`."""
