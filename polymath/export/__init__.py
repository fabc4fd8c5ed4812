"""From a run to an adapter, a merged model or a GGUF file, with its card."""
