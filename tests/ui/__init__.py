"""A package, so that its app ends with its last test and leaves the cores to the others."""
