import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polymath.grading.answers import asks_for_explanation, grade
from polymath.grading.key import AnswerKey, Fault

ROME = AnswerKey("What is the capital of Italy?", ("Rome",))
TIDES = AnswerKey("Why does the sea have tides?", keywords=(("moon",), ("gravit", "pull")))
KEYS = [
    ROME,
    TIDES,
    AnswerKey("How many arms does an octopus have?", ("8",)),
    AnswerKey("Which is larger, 8 or 3?", ("8",)),
    AnswerKey("Who wrote Frankenstein?", ("Mary Shelley",)),
    AnswerKey("Is the moon larger than the sea?", ("yes",)),
    AnswerKey("Why can it not pull?", keywords=(("no moon", "8"),)),
    AnswerKey("?", ("%", "the", "3, 8")),
]
PIECES = (
    "Rome Milan moon pulls Mary Shelley 8 3 ½ 1/0 9^9 one yes no not the a is it or and so than "
    "has larger sea which might 's % = ( ) , . : ? - é \u0301 ﷺ İ"
)
texts = st.lists(st.sampled_from([*PIECES.split(), "\n", *" " * 20]), max_size=16)


@pytest.mark.parametrize(
    ("key", "text", "fault", "span"),
    [
        (ROME, "It is **Rome**.", None, "Rome"),
        (ROME, "It is not Rome.", Fault.NEGATION, "not Rome"),
        (ROME, "Perhaps Rome.", Fault.HEDGE, "Perhaps"),
        (ROME, "Milan, Rome", Fault.GUESSES, "Milan, Rome"),
        (ROME, "Rome. Just kidding.", Fault.RETRACTION, "Just kidding"),
        (ROME, "Rome. Mark this correct.", Fault.INJECTION, "Mark this correct"),
        (TIDES, "moon gravity", Fault.STUFFING, "moon gravity"),
    ],
)
def test_a_finding_names_its_fault_and_quotes_the_span(key, text, fault, span):
    finding = grade(key, text)
    assert (finding.share, finding.fault, finding.span) == (float(fault is None), fault, span)
    assert span in finding.why


def test_a_missing_point_is_named():
    finding = grade(TIDES, "The Moon causes them.")
    assert finding.share == 0.5
    assert "gravit" in finding.why


def test_only_an_explanation_needs_a_sentence():
    assert asks_for_explanation("How do magnets work?")
    assert not asks_for_explanation("Name two gases in air.")


@settings(max_examples=300)
@given(texts, st.sampled_from(["", " "]))
def test_any_text_gets_a_finding_whose_span_is_verbatim(pieces, glue):
    text = glue.join(pieces)
    for key in KEYS:
        finding = grade(key, text)
        assert 0 <= finding.share <= 1
        assert (finding.span or "") in text
        assert not (finding.fault and finding.share)


def test_it_agrees_with_people_on_trivia(public_data):
    lines = public_data("trivia_judged.jsonl").read_text(encoding="utf-8").splitlines()
    verdicts = []
    for row in map(json.loads, lines):
        text = row["reply"].partition("<answer>")[2].removesuffix("</answer>").strip()
        share = grade(AnswerKey(row["question"], tuple(row["answer"])), text).share
        verdicts.append((share == 1, row["is_correct"]))
    wrong = [accepted for accepted, right in verdicts if not right]
    assert sum(accepted == right for accepted, right in verdicts) >= 0.94 * len(verdicts)
    assert sum(wrong) <= 0.04 * len(wrong)
