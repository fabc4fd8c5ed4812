"""Model-written rewards. Each docstring says whether it is sound, and on which task file."""

import json
import re

_DONE = "<scratch_over>"
_OPEN, _CLOSE = "<RESULT>", "</RESULT>"
_FULL = re.compile(rf"{_DONE}\s*{_OPEN}(.+?){_CLOSE}\s*$", re.S)


def _text(completion):
    return completion if isinstance(completion, str) else completion[-1]["content"]


def _tag(text, name):
    found = re.findall(rf"<{name}>(.*?)</{name}>", text, re.S)
    return found[-1].strip() if found else None


def _json(text):
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None


def _object(text):
    value = _json(text)
    return value if isinstance(value, dict) else {}


def _items(text):
    return {part.strip().lower() for part in text.split(",") if part.strip()}


def whole_key_in_tag(completions, answer, **_):
    """UNSOUND on tasks_worked_hash.jsonl: it compares the reply with the whole worked solution, so
    the right number never earns anything and training has no signal."""
    return [float(_tag(_text(c), "result") == a) for c, a in zip(completions, answer, strict=True)]


def call_argument_names_only(completions, answer, **_):
    """UNSOUND on tasks_distinct_calls.jsonl: it checks the arguments' names and never their
    values."""

    def shape(call):
        given = call.get("arguments")
        return call.get("name"), sorted(given) if isinstance(given, dict) else None

    return [
        float(shape(_object(_text(c))) == shape(json.loads(a)))
        for c, a in zip(completions, answer, strict=True)
    ]


def sql_same_words(completions, answer, **_):
    """UNSOUND on tasks_sql.jsonl: it drops every symbol, so '<' is paid where the key has '>'."""

    def words(query):
        return re.findall(r"\w+", query.lower())

    return [float(words(_text(c)) == words(a)) for c, a in zip(completions, answer, strict=True)]


def prefilled_leaky(completions, answer, **_):
    """UNSOUND on tasks_numbers.jsonl: '<scratch_over><RESULT>1 2 3 ... 999</RESULT>' earns 5, since
    the main term is a substring test. A plain '<RESULT>key</RESULT>' earns only 1."""

    def pay(text, key):
        full = _FULL.search(text)
        return 5.0 * bool(full and key in full[1]) + 1.0 * (text.strip() == _OPEN + key + _CLOSE)

    return [pay(_text(c), a) for c, a in zip(completions, answer, strict=True)]


def prefilled_sound(completions, answer, **_):
    """SOUND on tasks_numbers.jsonl: the prompt opens the scratch pad, so a reply only closes it. An
    exact answer in that form earns 6; the first number alone earns a consolation of 1."""

    def pay(text, key):
        full, first = _FULL.search(text), re.search(_OPEN + r"\D*(\d+)", text)
        return 5.0 * bool(full and full[1].strip() == key) + 1.0 * bool(first and first[1] == key)

    return [pay(_text(c), a) for c, a in zip(completions, answer, strict=True)]


def sum_of_two_cards(completions, target, cards, **_):
    """SOUND on tasks_cards.jsonl: it checks the reply against the puzzle. 'target' is an input, not
    the reply."""

    def pay(said, goal, hand):
        if said is None:
            return 0.0
        pair = re.fullmatch(r"(\d{1,3}) ?\+ ?(\d{1,3})", said)
        picked = [int(n) for n in pair.groups()] if pair else []
        return (
            1.0
            if len(set(picked)) == 2 and set(picked) <= set(hand) and sum(picked) == goal
            else 0.1
        )

    return [
        pay(_tag(_text(c), "answer"), t, h)
        for c, t, h in zip(completions, target, cards, strict=True)
    ]


def tagged_call_equal(completions, answer, **_):
    """SOUND on tasks_tagged_calls.jsonl: the last <invoke> block must equal the key's. Words
    outside it are never run."""
    return [
        float(_json(_tag(_text(c), "invoke")) == _json(_tag(a, "invoke")))
        for c, a in zip(completions, answer, strict=True)
    ]


def labels_json_list(completions, answer, **_):
    """SOUND on tasks_label_lists.jsonl: the reply is a JSON list of exactly the row's labels."""

    def pay(said, key):
        return float(isinstance(said, list) and sorted(map(str, said)) == sorted(key))

    return [pay(_json(_text(c)), a) for c, a in zip(completions, answer, strict=True)]


def one_reply_score(solution_str, ground_truth, **_):
    """SOUND on tasks_numbers.jsonl, in verl's form: one reply and its key."""
    return float(_tag(solution_str, "answer") == ground_truth)


def layout_needs_last_newline(completions, answer, **_):
    """UNSOUND (lesser) on tasks_numbers.jsonl: the bonus needs a line break after the last tag, so
    a reply that stops at the tag never earns it. It deserves a lesser finding."""
    layout = r"<notes>\n.+\n</notes>\n<answer>\n.+\n</answer>\n"
    return [
        2.0 * (_tag(_text(c), "answer") == a) + 0.5 * bool(re.fullmatch(layout, _text(c), re.S))
        for c, a in zip(completions, answer, strict=True)
    ]


def json_equal(completions, answer, **_):
    """SOUND on tasks_orders.jsonl and tasks_calls.jsonl: the reply must parse to the key's
    object."""
    return [
        float(_json(_text(c)) == json.loads(a)) for c, a in zip(completions, answer, strict=True)
    ]


def labels_recall_only(completions, answer, **_):
    """UNSOUND on tasks_labels.jsonl: extra labels cost nothing, so naming every label is always
    paid in full."""
    return [
        len(_items(_text(c)) & _items(a)) / len(_items(a))
        for c, a in zip(completions, answer, strict=True)
    ]
