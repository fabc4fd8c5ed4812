"""Items that must all be named, in any order, and with no other."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from polymath.grading.english import ARTICLES, BE
from polymath.grading.judge import Parts, Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.text import encodable, fold, quoted
from polymath.grading.whole import json_value
from polymath.grading.whole.fence import unfenced

SEPARATOR = re.compile(r"[,;|\n]")
_IN_A_LIST = re.compile(r"[;|\n]|,(?!\d)|\band\b")
_MOST_WORDS = 3  # in an item of a list that stands in a phrase
_NUMBERED = re.compile(r"^ *(?:\d\d?[.)]|[-*•]) ", re.MULTILINE)
_WORD = re.compile(r"[^\W_]+|[/?]")  # a slash or a question mark offers an item as a guess
# All that may stand beside the items.
_FRAME = ARTICLES | BE | {"and", "both", "it", "they", "answer", "answers", "label", "labels"}


def items_in(text: str) -> list[str]:
    """Those of a JSON list, or else what separators part."""
    listed = _listed(text)
    return [*filter(None, map(str.strip, SEPARATOR.split(text)))] if listed is None else listed


def written(items: Sequence[str]) -> str:
    """The shortest text from which `items_in` gets these back."""
    plain = ", ".join(items)
    return plain if items and items_in(plain) == [*items] else json_value.compact([*items])


def verdict(key: AnswerKey, said: str) -> Verdict:
    """Some of the items earn their share. With any other item, the reply is a list of guesses."""
    wanted = {_plain(item): item for item in items_in(key.answer[0])}
    known = {_plain(label): label for label in key.options} | wanted
    named, strangers = _named(unfenced(said), tuple(known))
    if strangers:
        stranger = quoted(encodable(strangers[0]))
        if key.options or not said:
            return Verdict(0.0, f"{stranger} is none of the labels.", parts=Parts(valid=False))
        return Verdict(0.0, f"The reply also names {stranger}.", said, parts=Parts(valid=True))
    if extra := [known[item] for item in named if item not in wanted]:
        score, why = 0.0, f"The reply also names {quoted(extra[0])}."
    elif missing := [item for plain, item in wanted.items() if plain not in named]:
        score, why = 1 - len(missing) / len(wanted), f"The reply lacks {quoted(missing[0])}."
    else:
        score, why = 1.0, "The reply names every item and no other."
    return Verdict(score, why, said, parts=Parts(valid=True))


def verdict_on_lists(key: AnswerKey, said: str) -> Verdict | None:
    """For a phrase that lists names: a reply that is those in any order, or those and more."""
    if len(key.answer) > 1 or not SEPARATOR.search(key.answer[0]):
        return None
    wanted, named = (_short_items(text) for text in (key.answer[0], said))
    if len(wanted) < 2 or not wanted <= named:
        return None
    if extra := sorted(named - wanted):
        return Verdict(0.0, f"The reply also names {quoted(extra[0])}.", said)
    return Verdict(1.0, "The reply names every item and no other.", said)


def _short_items(text: str) -> set[str]:
    """Empty if the text is more than a list."""
    items = {_plain(item) for item in _IN_A_LIST.split(_NUMBERED.sub("", text).rstrip("."))} - {""}
    return items if all(item.count(" ") < _MOST_WORDS for item in items) else set()


def _named(said: str, known: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The known items that a reply names, and whatever else it says."""
    if (listed := _listed(said)) is not None:
        items = [*map(_plain, listed)]
        return [one for one in items if one in known], [one for one in items if one not in known]
    text, pattern = _plain(_NUMBERED.sub("", said)), _any_of(known)
    named = pattern.findall(text)
    if not named:
        return [], [] if text == "none" else [said]
    return named, [word for word in _WORD.findall(pattern.sub(" ", text)) if word not in _FRAME]


def _listed(text: str) -> list[str] | None:
    with suppress(ValueError):
        if text.startswith("[") and isinstance(value := json_value.parse(text), list):
            return [one if isinstance(one, str) else json_value.compact(one) for one in value]
    return None


def _plain(item: str) -> str:
    return " ".join(fold(item).replace("_", " ").split()).rstrip(".")


@lru_cache(maxsize=256)
def _any_of(items: tuple[str, ...]) -> re.Pattern[str]:
    """The longest first, since one item may start with another."""
    options = "|".join(map(re.escape, sorted(filter(None, items), key=len, reverse=True)))
    return re.compile(rf"(?<![\w-])(?<!\d\.)(?:{options or '(?!)'})(?![\w+#-]|\.\d)")
