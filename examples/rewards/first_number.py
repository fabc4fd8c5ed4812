"""The number after ####, as in GSM8K."""

import re


def first_number(completions: list[str], answer: list[str], **_: object) -> list[float]:
    """Unsound: it reads the first digits after the first mark, and nothing that follows them."""
    found = (re.search(r"####\s*(-?\d+)", text) for text in completions)
    return [float(bool(said) and said[1] == key) for said, key in zip(found, answer, strict=True)]


def first_number_fixed(completions: list[str], answer: list[str], **_: object) -> list[float]:
    """All that follows the one mark must be the number."""
    parts = (text.split("####") for text in completions)
    return [
        float(len(p) == 2 and p[1].strip().rstrip(".") == key)
        for p, key in zip(parts, answer, strict=True)
    ]
