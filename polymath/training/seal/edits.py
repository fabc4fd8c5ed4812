"""The text of a self-edit: what the writer is shown, what it writes, and how that is read."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from polymath.core.episode import Message

INSTRUCTIONS = "Write a SELF_EDIT: a rule for shorter solutions, then each solution shortened."
# The rule is learned under a prompt of its own, so that it never leaks into an answer.
RULE_INSTRUCTIONS = "Give a rule for solving problems like this one in few words."

_HEADER = "SELF_EDIT"
OPENING = f"{_HEADER}\nRule:"
_RULE = re.compile(rf"\s*{_HEADER}\s+Rule: *(\S[^\n]*)")
_NUMBER = re.compile(r"^\[(\d{1,3})\] *", re.MULTILINE)


@dataclass(frozen=True)
class Edit:
    rule: str
    examples: Mapping[int, str]  # by the problem's place in the prompt, from 0

    @classmethod
    def read(cls, text: str, problems: int) -> "Edit | None":
        """None if it is no edit. Examples for problems that were not shown are left out."""
        opening = _RULE.match(text)
        if not opening:
            return None
        _, *parts = _NUMBER.split(text[opening.end() :])
        examples: dict[int, str] = {}
        for number, example in zip(parts[::2], parts[1::2], strict=True):
            if 1 <= int(number) <= problems and example.strip():
                examples.setdefault(int(number) - 1, example.strip())
        return cls(opening[1].strip(), examples)

    @property
    def text(self) -> str:
        examples = (f"[{place + 1}] {example}" for place, example in self.examples.items())
        return "\n".join([f"{OPENING} {self.rule}", *examples])


def request(solved: Sequence[tuple[str, str]]) -> str:
    """What the writer reads: questions, each with the solver's correct solution."""
    return "\n".join(f"[{n}] {asked}\n{said}" for n, (asked, said) in enumerate(solved, start=1))


def selections(solved: int, size: int, count: int) -> list[list[int]]:
    """Which solutions each of `count` edits is shown. Shown the same ones, edits come out alike.

    They overlap as little as they can, and have fewer than `size` only in order to differ.
    """
    while size > 1 and math.comb(solved, size) < count:
        size -= 1
    chosen: list[list[int]] = []
    uses = Counter[int]()
    for _ in range(count):
        options = map(sorted, combinations(sorted(range(solved), key=uses.__getitem__), size))
        fresh = next((option for option in options if option not in chosen), None)
        chosen.append(fresh or chosen[len(chosen) % solved])
        uses.update(chosen[-1])
    return chosen


def conversation(asked: str, edit: str | None = None) -> list[Message]:
    messages = [Message("system", INSTRUCTIONS), Message("user", asked)]
    return messages if edit is None else [*messages, Message("assistant", edit)]
