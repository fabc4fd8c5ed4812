"""An example that comes round again gets other values, so that its reply is not learned by heart.

Only what a reply takes from its question is changed, and in both, so the reply stays right.
"""

import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from polymath.engine.chat import ChatFormat, Transcript
from polymath.envs.math.task import written
from polymath.grading.whole import json_value
from polymath.training.working import OPERATIONS

Exchange = tuple[str, str]  # a question and its reply
Field = tuple[str, ...]  # the tools that are called, then the keys that lead to a value

_FEWEST_VALUES = 20  # different ones, or the field is a choice that may decide the other fields
_TRIES = 40
_NUMBER = re.compile(r"(?<![\w.,:/])\d+(?![\w:/%]|[.,]\d)")
_SUM = re.compile(r"(\d+)([-+*/])(\d+)=(\d+)")


class Variations:
    def __init__(self, chat: ChatFormat, examples: Sequence[Transcript]) -> None:
        self._chat = chat
        seen: dict[Field, list[str]] = defaultdict(list)
        for exchange in filter(None, map(_exchange, examples)):
            for field, value in _copied(*exchange):
                seen[field].append(value)
        self._values = {f: found for f, found in seen.items() if len({*found}) >= _FEWEST_VALUES}

    def of(self, example: Transcript, rng: random.Random) -> Transcript:
        """The example itself, where nothing in it can safely change."""
        exchange = _exchange(example)
        new = exchange and (
            other_numbers(*exchange, rng) or other_values(*exchange, self._values, rng)
        )
        if not new:
            return example
        system, question, reply = example.messages
        return self._chat.encode(
            [system, replace(question, content=new[0]), replace(reply, content=new[1])]
        )


def _exchange(example: Transcript) -> Exchange | None:
    if len(example.messages) != 3 or example.messages[2].token_ids:
        return None
    return example.messages[1].content, example.messages[2].content


def other_numbers(question: str, reply: str, rng: random.Random) -> Exchange | None:
    """For a reply that is bare sums, each on whole numbers of the question or earlier results."""
    lines = [_SUM.fullmatch(line) for line in reply.split("\n")]
    sums = [line.groups() for line in lines if line]
    given = _NUMBER.findall(question)
    known = [*given, *(result for *_, result in sums[:-1])]
    operands = {number for left, _, right, _ in sums for number in (left, right)}
    if len(sums) < len(lines) or any(known.count(number) != 1 for number in operands):
        return None
    for _ in range(_TRIES):
        new = {number: _nearby(int(number), rng) for number in dict.fromkeys(given)}
        # Their order is kept, since a story may turn on which is more.
        in_order = [new[number] for number in sorted(new, key=int)]
        if in_order == sorted({*in_order}) and (worked := _worked(sums, new)):
            return _swapped(_NUMBER, question, {old: str(n) for old, n in new.items()}), worked
    return None


def _nearby(number: int, rng: random.Random) -> int:
    return number if number < 2 else rng.randint(max(2, number // 2), 2 * number)


def _worked(sums: Sequence[Sequence[str]], numbers: Mapping[str, int]) -> str | None:
    """None unless every result is a whole number above zero, as the story's were."""
    values, lines = {old: Fraction(new) for old, new in numbers.items()}, []
    for left, sign, right, result in sums:
        if left not in values or not values.get(right):
            return None
        value = OPERATIONS[sign](values[left], values[right])
        if value <= 0 or value.denominator != 1:
            return None
        lines.append(f"{values[left]}{sign}{values[right]}={written(value)}")
        values[result] = value
    return "\n".join(lines)


def other_values(
    question: str, reply: str, values: Mapping[Field, Sequence[str]], rng: random.Random
) -> Exchange | None:
    """For JSON, what it copies from the question is swapped for that field's in another row."""
    new = {old: rng.choice(values[f]) for f, old in _copied(question, reply) if f in values}
    if not new:
        return None
    quoted = {json_value.compact(old): json_value.compact(value) for old, value in new.items()}
    in_reply = re.compile(f"(?:{'|'.join(map(re.escape, quoted))})(?!:)")
    return _swapped(_whole(*new), question, new), _swapped(in_reply, reply, quoted)


def _copied(question: str, reply: str) -> list[tuple[Field, str]]:
    """None, unless every value but a tool's name is copied. Any other might follow from them."""
    if not json_value.fits(reply):
        return []
    value = json_value.parse(reply)
    tools = json_value.tools_called(value)
    leaves = [
        ((*tools, *(step for step in path if isinstance(step, str))), leaf)
        for path, leaf in json_value.leaves(value)
    ]
    named = [leaf for leaf in leaves if not (tools and leaf[0] == (*tools, "name"))]
    given = [(field, leaf) for field, leaf in named if leaf not in (None, "", [], {})]
    texts = [str(leaf) for _, leaf in given]
    if not all(_whole(text).search(question) for text in texts):
        return []
    return [
        (field, leaf)
        for field, leaf in given
        if isinstance(leaf, str)
        and leaf not in tools
        and json_value.compact(leaf) in reply
        and len(_whole(leaf).findall(question)) == 1
        and sum(leaf in text or text in leaf for text in texts) == 1
    ]


def _whole(*texts: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, texts))})(?!\w)")


def _swapped(pattern: re.Pattern[str], text: str, new: Mapping[str, str]) -> str:
    return pattern.sub(lambda found: new[found[0]], text)
