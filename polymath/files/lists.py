"""What a file's lists of answers are: alternatives, sets of items, or values in their own right."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, islice
from typing import Any

from polymath.errors import Message
from polymath.files.record import Note, Row
from polymath.grading.key import Kind
from polymath.grading.match.sequence import ASKS_FOR_ORDER
from polymath.grading.whole import exact, item_set, json_value

_Items = frozenset[str]

_MOST_COMPARED = 50  # lists with each list, and pairs of items in one
_LONGEST_ITEM = 4  # words, where separators alone make a list
ALTERNATIVES = "answer_is_alternatives"  # a key of a row, where its layout has settled that


def with_list_kinds(rows: Sequence[Row], note: Note) -> list[Row]:
    """Rows with an `answer_type`, where their lists are no alternatives."""
    open_rows = [row for row in rows if _is_open(row)]
    answers = [row.values["answer"] for row in open_rows]
    lists = [answer for answer in answers if isinstance(answer, list)]
    kind = _kind_of_lists(open_rows, lists) if lists else _kind_of_texts(answers)
    if kind is None:
        if any(len(answer) > 1 for answer in lists):
            read = "a list of answers is read as alternatives, so any one is right."
            usage = "If all are needed, give --column answer_type=set."
            note(Message(f"{rows[0].source}: {read}", "answer_type", usage))
        return list(rows)
    if kind is Kind.SET:
        read = "the answers are read as sets, since their items recur in other combinations."
        usage = "If any one item is right, give --column answer_type=text."
        note(Message(f"{rows[0].source}: {read}", "answer_type", usage))
    changed = {
        id(row) for row in open_rows if kind is Kind.SET or isinstance(row.values["answer"], list)
    }
    return [
        row.having({**row.values, "answer_type": str(kind)}) if id(row) in changed else row
        for row in rows
    ]


def _is_open(row: Row) -> bool:
    values = row.values
    settled = ("answer_type", "keywords", "choices", ALTERNATIVES, "format_version")
    answer = values.get("answer")
    return isinstance(answer, str | list) and answer != "" and not any(map(values.get, settled))


def _kind_of_lists(rows: Sequence[Row], lists: Sequence[list[Any]]) -> Kind | None:
    if any(isinstance(item, dict | list) for answer in lists for item in answer):
        return Kind.JSON
    several = [answer for answer in lists if len(answer) > 1]
    ordered = sum(bool(ASKS_FOR_ORDER.search(str(row.values.get("question")))) for row in rows)
    if several and 2 * ordered > len(rows):
        return Kind.JSON
    if _recur([_items(row.values["answer"]) for row in rows]):
        repeating = sum(len(_items(answer)) < len(answer) for answer in several)
        return Kind.JSON if 4 * repeating > len(several) else Kind.SET  # as a tag for each word
    numbers = [one for one in several if {*map(type, one)} <= {int, float} and len(set(one)) > 2]
    return Kind.JSON if 2 * len(numbers) > len(lists) else None


def _kind_of_texts(answers: Sequence[str]) -> Kind | None:
    """Labels that a cell parts by commas. Unlike a place and its country, each can stand alone."""
    listed = [answer for answer in set(answers) if item_set.SEPARATOR.search(answer)]
    if len(listed) < 2 or any(
        json_value.fits(one) or exact.OPERATORS.search(one) for one in listed
    ):
        return None
    sets = [_items(answer) for answer in set(answers)]
    alone = {item for items in sets if len(items) == 1 for item in items}
    inside = [item for items in sets if len(items) > 1 for item in items]
    is_short = all(len(item.split()) <= _LONGEST_ITEM for item in inside)
    worded = any(letter.isalpha() for item in inside for letter in item)
    mostly_alone = 2 * sum(item in alone for item in inside) > len(inside)
    return Kind.SET if is_short and worded and mostly_alone and _recur(sets) else None


def _items(answer: str | list[Any]) -> _Items:
    items = item_set.items_in(answer) if isinstance(answer, str) else answer
    return frozenset(str(item).casefold().strip() for item in items)


def _recur(answers: Sequence[_Items]) -> bool:
    """Whether most lists have items that go their own ways elsewhere, as no two spellings do."""
    lists_with: defaultdict[str, list[_Items]] = defaultdict(list)
    for items in sorted(set(answers), key=sorted):
        for item in items:
            lists_with[item].append(items)

    def stands_without(item: str, partner: str) -> bool:
        return any(partner not in other for other in lists_with[item][:_MOST_COMPARED])

    def is_mixed(items: _Items) -> bool:
        others = (other for item in items for other in lists_with[item][:_MOST_COMPARED])
        crossed = any(other - items and items - other for other in others)
        pairs = islice(combinations(sorted(items), 2), _MOST_COMPARED)
        return crossed or any(stands_without(a, b) and stands_without(b, a) for a, b in pairs)

    several = [items for items in set(answers) if len(items) > 1]
    return 2 * sum(map(is_mixed, several)) > len(several)
