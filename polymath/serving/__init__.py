"""The JSON routes, and who may do what."""
