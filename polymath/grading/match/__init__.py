"""One matcher for each kind of answer. It finds the answer that a reply gives, and its rivals."""
