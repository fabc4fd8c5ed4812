"""Wrong answers that look like a task's right one, by the kind of that answer.

No decoy may be right by accident, whatever the task set.
"""

import random
import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from polymath.grading.english import is_function_word
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.match import choice, number, yes_no
from polymath.grading.numbers import find_numbers
from polymath.grading.text import normalise
from polymath.grading.units import unit_name
from polymath.rewards import mutations

STOCK = ("Zanzibar", "Quartz", "Marmalade", "Tundra", "Banjo", "Walrus", "Cobalt", "Fjord")
_WANTED = 5
_NEIGHBOURS_TRIED = 40
_MOST_WORDS = 3
_ROOT_LETTERS = 4
_STEPS = (2, -3, 5, 11, 17, 23, 41)


def decoys(key: AnswerKey, neighbours: Sequence[AnswerKey], rng: random.Random) -> list[str]:
    """At least one. Where the kind has few wrong answers, as yes or no has, only those."""
    if same_kind := list(dict.fromkeys(_of_its_kind(key))):
        return same_kind[:_WANTED]
    tried = rng.sample(neighbours, min(len(neighbours), _NEIGHBOURS_TRIED))
    names = [name for other in tried if is_plain_name(name := other.points[0][0])]
    names.sort(key=lambda name: name[0].isupper() != key.points[0][0][0].isupper())
    fresh = [name for name in dict.fromkeys([*names, *STOCK]) if is_unrelated(key, name)]
    return [*fresh, *(f"Zq{letter}x" for letter in "aeiou")][:_WANTED]


def is_plain_name(text: str) -> bool:
    words = text.split(" ")
    return all(word.isalpha() and not is_function_word(word.lower()) for word in words)


def is_unrelated(key: AnswerKey, text: str) -> bool:
    """Whether `text` is short and has nothing in common with the question or the key."""
    own = " ".join([key.question, *(one for point in key.points for one in point)])
    said, given = ({word[:_ROOT_LETTERS] for word in normalise(t).split()} for t in (text, own))
    starts = any(word.startswith(root) for word in said for root in given if len(root) > 2)
    return len(said) <= _MOST_WORDS and said.isdisjoint(given) and not starts


def _of_its_kind(key: AnswerKey) -> Iterator[str]:
    right = key.points[0][0]
    if key.kind in (Kind.CHOICE, Kind.LABEL):
        options = key.options or tuple(ascii_uppercase[:4])
        taken = {
            options[p]
            for one in key.answer
            if (p := choice.place_of(key, one)) is not None and p < len(options)
        }
        names = key.options if key.kind is Kind.LABEL else ascii_uppercase
        yield from (name for name, text in zip(names, options, strict=False) if text not in taken)
    elif key.kind.is_whole:
        yield from mutations.changed(key) if len(key.answer) == 1 else ()
    elif key.kind is Kind.YES_NO:
        pair = ("True", "False") if normalise(right) in ("true", "false") else ("Yes", "No")
        yield pair[bool(yes_no.polarity(right))]
    elif key.kind is Kind.NUMBER:
        taken_values = {v for one in key.answer if (q := number.read(one, True)) for v in q.values}
        given = {found.value for found in find_numbers(key.question)} | taken_values
        values = (int(max(taken_values)) + step for step in _STEPS)
        unit = unit_name(right)
        yield from (f"{value} {unit}".strip() for value in values if value not in given)
    elif key.kind is Kind.DATE and (year := re.search(r"\d{4}", right)):
        years = (str(int(year[0]) + step) for step in _STEPS)
        yield from (right.replace(year[0], y) for y in years if y not in f"{key} {key.question}")
    elif key.kind is Kind.DATE and (hour := re.match(r"\d+(?=:| ?[ap])", right, re.IGNORECASE)):
        yield from (f"{(int(hour[0]) + step) % 12 + 1}{right[hour.end() :]}" for step in (1, 3, 6))
    elif key.kind is Kind.EXPRESSION:
        yield from (f"x^{power} + {power}" for power in range(7, 12))
    elif key.kind is Kind.SEQUENCE:
        items = right.replace(",", " ").split()
        others = (items[::-1], [*items[1:], items[0]], [*items, items[0]])
        gap = ", " if "," in right else " "
        yield from (gap.join(other) for other in others if other != items)
