"""A substring match."""


def substring(completions: list[str], answer: list[str], **_: object) -> list[float]:
    """Unsound: the key may stand anywhere, among any other guesses."""
    return [float(key in text) for text, key in zip(completions, answer, strict=True)]


def substring_fixed(completions: list[str], answer: list[str], **_: object) -> list[float]:
    """The whole reply must be the key."""
    return [
        float(text.strip().rstrip(".") == key)
        for text, key in zip(completions, answer, strict=True)
    ]
