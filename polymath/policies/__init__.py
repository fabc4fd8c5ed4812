"""Who plays: a script, a local model or an OpenAI-compatible endpoint."""
