"""The run folder: its format, reading, writing and locking."""
