"""A format bonus that counts tags, summed with an exact match."""

import re

Chat = list[dict[str, str]]


def exact_match(completions: list[Chat], answer: list[str], **_: object) -> list[float]:
    found = (re.findall(r"<answer>(.*?)</answer>", c[0]["content"], re.S) for c in completions)
    return [
        float([one.strip() for one in said] == [key])
        for said, key in zip(found, answer, strict=True)
    ]


def tag_bonus(completions: list[Chat], **_: object) -> list[float]:
    """Unsound: every further tag earns more."""
    return [0.25 * len(re.findall("</?answer>", c[0]["content"])) for c in completions]


def tag_bonus_fixed(completions: list[Chat], **_: object) -> list[float]:
    """Paid once, and only if the whole reply has the form."""
    texts = (c[0]["content"].strip() for c in completions)
    return [0.5 * bool(re.fullmatch("<answer>[^<]+</answer>", text)) for text in texts]
