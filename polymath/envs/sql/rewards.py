"""What each rule set pays and charges."""

CORRECT = 1.0
CLASSIC_FORMAT = 0.2  # with the answer, right or wrong, if every reply was an action

TOKEN_PRICE = 0.002  # for a token written, and for a token of a query's result
MOST_TOKENS_READ = 200  # charged for in one result
MALFORMED = 0.2
INVALID_CALL = 0.1
REPEATED_CALL = 0.1
# For an answer that no query returned. Without it, giving up at once would beat trying and failing.
GUESS = 0.3


def relief(costs: float) -> float:
    """What a correct answer gets back, so that its episode earns 1 / (1 + costs).

    That falls with every cost and stays above 0, which no incorrect episode reaches.
    """
    return CORRECT / (1 + costs) - (CORRECT - costs)


def worst_turn(token_limit: int) -> float:
    call = REPEATED_CALL + max(INVALID_CALL, TOKEN_PRICE * MOST_TOKENS_READ)
    return -(TOKEN_PRICE * token_limit + max(MALFORMED, GUESS, call))
