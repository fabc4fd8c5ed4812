"""Which of a file's columns is which, whatever people have called them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from polymath.errors import InputError
from polymath.files.record import ColumnError

# For each field, its names from the surest to the vaguest. A surer name hides the vaguer ones.
Names = Mapping[str, tuple[str, ...]]
Columns = Mapping[str, str]  # for a field, the column that a person has named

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
    "answer_type": ("answertype",),
}
_ANSWER_NAMES = (
    "answers target targets a answertext expected expectedanswer expectedoutput correctanswer "
    "finalanswer gold goldanswer groundtruth referenceanswer"
)
TASK_NAMES: Names = {
    **_COMMON,
    "answer": ("answer", _ANSWER_NAMES, f"solution reference label {_REPLY_NAMES}"),
}
# The names of published data sets and of other tools. They rank last, and each hides the next.
_FURTHER = {
    "question": "*question *query front messages conversations conversation chat inputs term "
    "text sentence",
    "answer": "bestanswer *answer ideal answerkey correctoption correctchoice answeridx "
    "answerindex correct rewardmodelgroundtruth targetscores outputs finalans ans "
    "*solutions goldenanswers back definition result chosen category",
    "context": "body story article paragraph contexts background premise schema input text",
    "choices": "choices options questionchoices answerchoices answeroptions possibleanswers "
    "candidates endings",
    "category": "category",
    "system": "system systemprompt",
    "tools": "tools functions",
    "rating": "",  # only its values show that a column is one
    "working": "",  # by `WORKING_NAMES`, from the columns that no other field wants
}
LAYOUT_NAMES: Names = {
    field: (*TASK_NAMES.get(field, ()), *_FURTHER.get(field, "").split())
    for field in {**TASK_NAMES, **_FURTHER}
}
WORKING_NAMES = (
    "working workings equation solution rationale reasoning chainofthought cot explanation"
)
SCORE_NAMES: Names = {
    **_COMMON,
    "answer": ("answer", _ANSWER_NAMES, "solution reference", "label"),
    "reply": ("reply", "prediction modelanswer modeloutput", _REPLY_NAMES),
    "replies": ("replies",),
    "task": ("task", "taskid"),
    "token_limit": ("tokenlimit",),
    "turn_limit": ("turnlimit",),
}
# What `--column` says of a whole file: a workbook's sheet, and what a choice's number means.
FILE_SETTINGS = ("sheet", "numbering")

# Beside its rival a field is not needed, so a column such as "gold" is then some other thing.
_RIVALS = {"answer": "keywords", "reply": "replies"}
_QUALIFIED = re.compile(r"\w+(?:[ -]\w+){0,2}")
_NOT_THE_KEY = re.compile(r"wrong|incorrect|model|predict|generated|^(?:has|is)answer")
_NOT_PART_OF_A_NAME = re.compile(r"[\W_]+")


def parse_columns(given: Sequence[str] | None) -> dict[str, str]:
    """From the `FIELD=NAME` of each `--column`."""
    columns: dict[str, str] = {}
    for text in given or ():
        field, equals, name = (part.strip() for part in text.partition("="))
        if not equals or field.lower() in columns:
            raise InputError(
                f"--column {text!r:.60} cannot be used. Name each field once, as in "
                "--column question=Prompt."
            )
        columns[field.lower()] = name
    return columns


def named(names: Names, columns: Columns | None) -> Names:
    """`names`, with these columns as the only ones for their fields. No name means no column."""
    columns = {k: name for k, name in (columns or {}).items() if k not in FILE_SETTINGS}
    if unknown := [field for field in columns if field not in names]:
        raise InputError(f"There is no field {unknown[0]!r:.40}. Use one of: {', '.join(names)}.")
    taken = {plain_name(name) for name in columns.values()}
    return {
        field: (plain_name(columns[field]),)
        if field in columns
        else tuple(" ".join(name for name in rank.split() if name not in taken) for rank in ranks)
        for field, ranks in names.items()
    }


def missing(columns: Columns, headers: Iterable[str]) -> list[str]:
    present = set(map(plain_name, headers))
    wanted = (name for field, name in columns.items() if field not in FILE_SETTINGS)
    return [name for name in wanted if name and plain_name(name) not in present]


def recognised(headers: Iterable[str], names: Names) -> int:
    """How many fields these headers name, or 0 if none of them says what the task is."""
    found = candidates(headers, names)
    return len(found) if "question" in found or "task" in found else 0


def is_a_task(keys: Iterable[str]) -> bool:
    """A `query` alone, or an `input`, may as well be a part of some answer."""
    keys = list(keys)
    found = candidates(keys, LAYOUT_NAMES)
    surely = any(plain_name(key) == "question" for key in keys)
    return surely or (
        recognised(keys, TASK_NAMES) > 0 and bool(found.keys() & {"answer", "keywords"})
    )


def fields(headers: Iterable[str], names: Names, source: str) -> dict[str, str]:
    """The field that each known header stands for."""
    chosen, headers = {}, list(headers)
    for field, (first, *others) in candidates(headers, names).items():
        if others:
            raise ColumnError(
                f"{source}: the columns {first!r:.40} and {others[0]!r:.40} could both be the "
                f"{field}.",
                headers,
                f"Say which with --column {field}=NAME, or name one of them {field}.",
            )
        chosen[first] = field
    return chosen


def hidden_answer(headers: Iterable[str]) -> str | None:
    """A column that would be the answer if there were no keywords."""
    plain = {plain_name(header): header for header in headers}
    if "keywords" not in plain or "answer" in plain:
        return None
    return next((plain[n] for n in _ANSWER_NAMES.split() if n in plain and n != "gold"), None)


@lru_cache(maxsize=4096)
def plain_name(header: str) -> str:
    """`Question #` numbers the questions, so its mark is part of its name, as a minus is."""
    plain = _NOT_PART_OF_A_NAME.sub("", header.replace("[-", "[minus")).casefold()
    return f"{plain}#" if header.rstrip().endswith("#") else plain


def is_guess(header: str, field: str) -> bool:
    """Whether only one of the vaguest names made this column that field."""
    return plain_name(header) in _FURTHER[field].split()


def _among(header: str, name: str, rank: Sequence[str]) -> bool:
    """`*question` stands for a name such as `customer_question`."""
    if name in rank:
        return True
    if not (rank and rank[0].startswith("*") and name.endswith(rank[0][1:])):
        return False
    return bool(_QUALIFIED.fullmatch(header.strip())) and not _NOT_THE_KEY.search(name)


def candidates(headers: Iterable[str], names: Names) -> dict[str, list[str]]:
    plain = [(header, plain_name(header)) for header in headers]
    present, found = {name for _, name in plain}, {}
    if (
        "b" in present and ("a",) not in names.values()
    ):  # beside B, A is the first of several choices
        plain = [(header, name) for header, name in plain if name != "a"]
    for field, ranks in names.items():
        beside_its_rival = (rival := _RIVALS.get(field, "")) in present and any(
            names.get(rival, ())
        )
        for rank in map(str.split, ranks[:1] if beside_its_rival else ranks):
            if matches := [header for header, name in plain if _among(header, name, rank)]:
                found[field] = matches
                plain = [pair for pair in plain if pair[0] not in matches]
                break
    asking = sorted(found.get("question", ()), key=plain_name)
    vague = not found.get("context") or is_guess(found["context"][0], "context")
    if [*map(plain_name, asking)] == ["input", "instruction"] and vague:
        found["context"], found["question"] = asking[:1], asking[1:]  # Alpaca's layout
    return found
