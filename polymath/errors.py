"""The failures that Polymath reports to a person as one line."""


class PolymathError(Exception):
    """A failure whose message names the cause and the way out."""


class InputError(PolymathError, ValueError):
    """What was asked for cannot be done as it was given."""


class ScoringError(PolymathError):
    """A judge or a tool broke, so the reply has no reward. It is never a wrong answer."""


class PolicyError(PolymathError):
    """A player could not be loaded or could not reply."""


def first_line(error: BaseException, most: int = 300) -> str:
    """Another library's exception, short enough to stand inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:most] if lines else type(error).__name__
