"""Which of a file's columns is which, whatever people have called them."""

import re
from collections.abc import Iterable, Mapping

from polymath.errors import InputError

# For each field, its names from the surest to the vaguest. A surer name hides the vaguer ones.
Names = Mapping[str, tuple[str, ...]]

_REPLY_NAMES = "response completion output"
_COMMON = {
    "question": (
        "question",
        "questions questiontext prompt problem query q",
        "instruction input",
    ),
    "keywords": ("keywords", "keyword expectedkeywords keypoints"),
    "context": ("context", "passage"),
    "difficulty": ("difficulty",),
    "gold_explanation": ("goldexplanation",),
}
_ANSWER_NAMES = (
    "answers target targets a answertext expected expectedanswer expectedoutput correctanswer "
    "finalanswer gold goldanswer groundtruth referenceanswer"
)
TASK_NAMES: Names = {
    **_COMMON,
    "answer": ("answer", _ANSWER_NAMES, f"solution reference label {_REPLY_NAMES}"),
}
SCORE_NAMES: Names = {
    **_COMMON,
    "answer": ("answer", _ANSWER_NAMES, "solution reference", "label"),
    "reply": ("reply", "prediction modelanswer modeloutput", _REPLY_NAMES),
    "replies": ("replies",),
    "task": ("task", "taskid"),
    "token_limit": ("tokenlimit",),
    "turn_limit": ("turnlimit",),
}

# Beside its rival a field is not needed, so a column such as "gold" is then some other thing.
_RIVALS = {"answer": "keywords", "reply": "replies"}
_NOT_PART_OF_A_NAME = re.compile(r"[\W_]+")


def recognised(headers: Iterable[str], names: Names) -> int:
    """How many fields these headers name, or 0 if none of them says what the task is."""
    found = _candidates(headers, names)
    return len(found) if "question" in found or "task" in found else 0


def fields(headers: Iterable[str], names: Names) -> dict[str, str]:
    """The field that each known header stands for."""
    chosen = {}
    for field, (first, *others) in _candidates(headers, names).items():
        if others:
            raise InputError(
                f"The columns {first!r:.40} and {others[0]!r:.40} could both be the {field}. "
                f"Name one of them {field}, and no other."
            )
        chosen[first] = field
    return chosen


def hidden_answer(headers: Iterable[str]) -> str | None:
    """A column that would be the answer if there were no keywords."""
    plain = {_plain(header): header for header in headers}
    if "keywords" not in plain or "answer" in plain:
        return None
    return next((plain[n] for n in _ANSWER_NAMES.split() if n in plain and n != "gold"), None)


def _plain(header: str) -> str:
    """`Question #` numbers the questions, so its mark is part of its name."""
    return _NOT_PART_OF_A_NAME.sub("", header).casefold() + "#" * header.rstrip().endswith("#")


def _candidates(headers: Iterable[str], names: Names) -> dict[str, list[str]]:
    plain = [(header, _plain(header)) for header in headers]
    present, found = {name for _, name in plain}, {}
    if "b" in present:  # beside B, A is the first of several choices
        plain = [(header, name) for header, name in plain if name != "a"]
    for field, ranks in names.items():
        beside_its_rival = _RIVALS.get(field) in present
        for rank in map(str.split, ranks[:1] if beside_its_rival else ranks):
            if matches := [header for header, name in plain if name in rank]:
                found[field] = matches
                break
    asking = sorted(found.get("question", ()), key=_plain)
    if [*map(_plain, asking)] == ["input", "instruction"] and "context" not in found:
        found["context"], found["question"] = asking[:1], asking[1:]  # Alpaca's layout
    return found
