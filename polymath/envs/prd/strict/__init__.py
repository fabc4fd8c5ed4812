"""Read a PRD under strict rules.

`scanner` makes tokens, `parser` makes clauses of them, `stance` and `bounds` say what a clause does
with a constraint, and `reader` weighs those into one finding for each.
"""
