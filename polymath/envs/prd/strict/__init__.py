"""Read a PRD under strict rules: text to tokens, tokens to clauses, clauses to findings."""
