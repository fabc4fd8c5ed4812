"""Signs that a file which can be read does not say what its writer meant."""

import re
from collections.abc import Iterable

_CHOICE = re.compile(r"(?:option|choice|answer)?[\W_]*[a-h]|(?:option|choice)[\W_]*\d", re.I)
_CHOICE_LISTS = ("choices", "options")
_A_ROW_INSIDE = re.compile(r"\?[,;\t|][^?\n]++\n")


def ignored_choices(columns: Iterable[str]) -> str | None:
    """`columns` are those that no field was read from."""
    names = list(columns)
    lettered = [name for name in names if _CHOICE.fullmatch(name)]
    found = lettered if len(lettered) > 1 else [n for n in names if n.lower() in _CHOICE_LISTS]
    if not found:
        return None
    return (
        f"the choices under {', '.join(map(repr, found)):.80} were ignored, so the model will not "
        "see them. Write them into the question."
    )


def misplaced_separator(question: object, answer: object) -> str | None:
    """For a row of delimited text: whether its question seems to end in the wrong place."""
    if not isinstance(question, str):
        return None
    if "\n" in question and _A_ROW_INSIDE.search(question):
        return "The question seems to hold other rows. Check it for a stray double quote."
    if isinstance(answer, str) and answer.endswith("?") and "?" not in question:
        return (
            "The question seems to run on into its answer. "
            "Put a value that holds the separator in double quotes."
        )
    return None
