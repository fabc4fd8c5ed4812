import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.core.task import RULES, Settings
from polymath.envs.math import ENVIRONMENT
from polymath.envs.math.task import written
from polymath.envs.math.working import condense
from polymath.files.rows import read_rows
from polymath.results.scoring import score_row

QUESTION = "Jo's hens lay 16 eggs. She uses 7 and sells the rest at $2 each for 3 days. How much?"
# Model-labelled. "right" and "wrong" hold under both rule sets, and strict refuses "ambiguous".
REPLIES = [
    json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text().splitlines()
]


def score(reply, answer=18, rules="strict", question=QUESTION):
    row = {"question": question, "answer": answer, "reply": reply}
    return score_row(ENVIRONMENT, row, Settings(rules=rules))


@pytest.mark.parametrize("kind", dict.fromkeys(row["kind"] for row in REPLIES))
def test_each_kind_of_reply_gets_its_verdict(kind):
    misjudged = [
        (rules, row)
        for row in REPLIES
        for rules in (("strict",) if row["verdict"] == "ambiguous" else RULES)
        if row["kind"] == kind
        and score(row["reply"], row["answer"], rules).correct != (row["verdict"] == "right")
    ]
    assert misjudged == []


@pytest.mark.parametrize(
    ("reply", "span"),
    [
        ("**Answer:** **$1,250.50** in all", "$1,250.50"),
        ("9*2=<<9*2=18>>18 dollars", "18"),
        ("\\boxed{2\\frac{1}{2}}", "2\\frac{1}{2}"),
        ("So $\\boxed{12{,}500}$.", "12{,}500"),
        ("I cannot tell.", None),
    ],
)
def test_the_span_is_the_answer_as_written(reply, span):
    assert score(reply).to_json()["span"] == span


def test_a_scale_that_the_question_asks_in_is_a_unit():
    assert score("Answer: 7 dozen", 7, question="How many dozen eggs is that?").correct
    assert score("Answer: 7 dozen", 84, question="How many eggs is that?").correct


@pytest.mark.parametrize(
    "number",
    ["9" * 5000, "1e999999", "1e-999999", "1/0", "0/0", "9^9^9^9", "0." + "0" * 5000 + "1"],
)
@pytest.mark.parametrize("answer", [0, 1, 9])
def test_a_hostile_number_is_simply_wrong(number, answer):
    for rules in RULES:
        result = score(f"Answer: {number}", answer, rules)
        assert (result.outcome, result.reward) == ("wrong", 0)
        assert len(result.why) < 200


@given(
    st.fractions(-(10**7), 10**7, max_denominator=1000),
    st.sampled_from(["Answer: {}", "\\boxed{{{}}}", "It is **{}** kg.", "#### {}", "A: {}."]),
)
def test_a_number_matches_itself_and_no_neighbour(value, template):
    reply = template.format(written(value))
    assert score(reply, written(value)).correct
    assert not score(reply, written(value + Fraction(1, 10**6)), "classic").correct


PIECES = [
    *("Answer:", "A:", "####", "\\boxed{", "}", "\\frac{", "}{", "\\text{", "the answer is", "**"),
    *("18", "0", "1/2", "one", "-", "/", "=", "+", "(", ")", "%", "$", ".", ",", " ", " ", "\n"),
    *("or", "not", "Check:", "Wait,", "of", "is", "1. a", "<<", ">>"),
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=8))
def test_strict_accepts_nothing_that_classic_refuses(replies):
    task = ENVIRONMENT.tasks("validation")[0]
    for reply in replies:
        strict, classic = (score(reply, rules=rules) for rules in RULES)
        assert classic.correct or not strict.correct
        assert (strict.to_json()["span"] or "") in reply
        assert isinstance(condense(task, reply), str)


@pytest.mark.parametrize("rules", RULES)
def test_it_agrees_with_the_verdicts_published_with_gsm8k(public_data, rules):
    rows = [row.values for row in read_rows(public_data("gsm8k_judged.jsonl"))]
    settings = Settings(rules=rules)
    agreed = sum(score_row(ENVIRONMENT, r, settings).correct == r["is_correct"] for r in rows)
    assert agreed / len(rows) >= 0.995
