"""The protocols that everything rests on, and the one episode loop."""
