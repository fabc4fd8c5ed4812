"""What each rule set pays and charges."""

CEILING = 1.36
FORMAT_PENALTY = 0.5

CLASSIC_DISCOVERY = 0.99  # shared among the constraints
CLASSIC_FINAL = 0.37

STRICT_DISCOVERY = 0.36  # shared among the constraints; the most that an incorrect episode earns
STRICT_FINAL = 1.0
TOKEN_PRICE = 0.002

# A correct episode pays its penalties in full up to the knee, and ever less of the rest. They
# never reach the cap, which is below STRICT_FINAL, yet one more token always costs something.
_PENALTY_KNEE = 0.6
_PENALTY_CAP = 0.9


def refund(penalties: float) -> float:
    """What a correct final gives back of the episode's penalties."""
    excess = max(0.0, penalties - _PENALTY_KNEE)
    room = _PENALTY_CAP - _PENALTY_KNEE
    return excess - room * excess / (excess + room)
