"""Answer new requests with what a run recommends, and say which replies to trust."""
