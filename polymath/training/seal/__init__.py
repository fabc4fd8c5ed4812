"""SEAL (Zweiger et al. 2025): the model writes its own training data, and keeps what helps.

It departs from the paper in that:
- an edit earns for tokens saved at the same accuracy, not for accuracy gained;
- kept edits add up in the solver, where the paper starts each from the same model;
- the writer is a second adapter on the same base, so that teaching it never changes the solver;
- the writer is first warmed up on scripted edits, since a small model cannot follow the format.
"""
