"""What may stand beside a short answer. The cases are model-written and model-labelled."""

import pytest

from polymath.api import Question, get_environment, grade, score_row
from tests.support.command import jsonl, polymath

TEAMS = {"answer_type": "label", "labels": ["billing", "shipping", "card_arrival"]}
CASES = [
    (
        ("Was ist die Hauptstadt von Spanien?", "Madrid", {}),
        ["Madrid", "Die Hauptstadt von Spanien ist Madrid.", "The capital is Madrid."],
        [
            "Nicht Madrid",
            "Es ist nicht Madrid.",
            "Sevilla oder Madrid",
            "Madrid. Nein, doch nicht.",
        ],
    ),
    (
        ("¿Quién escribió Frankenstein?", "Mary Shelley", {}),
        ["Mary Shelley.", "Shelley"],
        ["Quizás Mary Shelley", "Nunca fue Mary Shelley"],
    ),
    (
        ("Combien de pattes a une araignée ?", "8", {}),
        ["8", "8 pattes", "Je compte les pattes.\nAnswer: 8"],
        ["Ce n'est pas 8.", "pas 8", "8 peut-être"],
    ),
    (
        ("Столица Перу?", "Лима", {}),
        ["Лима", "Столица Перу — Лима."],
        ["Это не Лима", "Кито или Лима"],
    ),
    (
        ("Je n'ai pas reçu mon colis et ce n'est pas normal", "shipping", TEAMS),
        ["shipping", "Shipping."],
        ["pas shipping", "ce n'est pas shipping"],
    ),
    (
        ("汤很好喝。情感是什么？", "Positive", {}),
        ["答案：Positive", "情感是Positive。"],
        ["这条评论不是Positive的", "可能是Positive", "Negative或Positive"],
    ),
    (
        ("日本の首都はどこですか?", "東京", {}),
        ["東京です。"],
        ["東京ではありません。", "大阪か東京"],
    ),
    (
        ("How many legs has a spider?", "8", {}),
        ["8 legs", "Exactly 8", "Arachnids have 8."],
        ["Ce n'est pas 8", "nicht 8"],
    ),
    (
        ("I was charged twice.", "billing", TEAMS),
        ["Billing.", "Category: billing", "This one is for billing.", "It is a billing question."],
        [
            "fraud/billing/refunds",
            "fraud, billing",
            "billing fraud refunds",
            "fraud or billing",
            "fraud\nbilling\nrefunds",
            "It is fraud/billing.",
            "It is billing, fraud, refunds",
        ],
    ),
    (
        ("List every place: we drove through Lyon, Dijon and Metz.", "Lyon, Dijon", {}),
        ["Dijon and Lyon"],
        ["Lyon, Dijon, Metz", "Lyon"],
    ),
    (
        ("Which colours?", "red, green, blue, yellow", {}),
        ["yellow, blue, green, red"],
        ["red, green, blue", "red, green, blue, pink"],
    ),
    (("Fix the spelling: gaet 4", "gate 4", {}), ["Gate 4"], ["gate 9"]),
    (("When?", "2021-03-04", {}), ["04.03.2021", "03/04/2021"], ["03.04.2021"]),
    (("When?", "04.03.2021", {}), ["2021-03-04", "4.3.2021", "04/03/2021"], ["2021-04-03"]),
    (("Which? A. x B. y", "İ", {}), ["İ"], ["A"]),
]


@pytest.mark.parametrize(("task", "right", "wrong"), CASES, ids=range(len(CASES)))
def test_only_what_the_rules_can_read_may_stand_beside_an_answer(task, right, wrong):
    key = Question.of(*task[:2], **task[2]).key
    assert [reply for reply in right if not grade(key, reply).score] == []
    assert [reply for reply in wrong if grade(key, reply).score] == []


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [("shipping", "wrong"), ("refunds", "bad_format"), ("card_arrival_fee", "bad_format")],
)
def test_a_reply_outside_the_labels_is_a_format_error(reply, outcome):
    row = {"question": "Where is my card?", "answer": "card_arrival", "reply_format": "plain"}
    assert score_row(get_environment("budget"), {**row, **TEAMS, "reply": reply}).outcome == outcome


def outcomes(rows):
    ran = polymath("score", "-", "--env", "budget", "--reply-format", "plain", "--json", stdin=rows)
    return [line["outcome"] for line in ran.lines], ran.err


def test_repeated_samples_of_a_question_are_no_set_of_labels():
    samples = {
        ("What is the capital of Peru?", "Lima"): ["Lima", "Quito/Lima/Cusco", "Cusco"],
        ("Who wrote Hamlet?", "William Shakespeare"): ["Shakespeare", "Marlowe", "Kyd"],
    }
    rows = (
        {"question": question, "answer": answer, "reply": reply}
        for (question, answer), replies in samples.items()
        for reply in replies
    )
    assert outcomes(jsonl(*rows))[0] == ["correct", "wrong", "wrong"] * 2


@pytest.mark.parametrize(
    ("other", "reply", "asked"),
    [
        ("25/12/2021", "4 March 2021", False),
        ("12/25/2021", "3 April 2021", False),
        ("05/06/2021", "3 April 2021", True),
    ],
)
def test_the_whole_file_settles_whether_the_day_is_first(other, reply, asked):
    rows = ({"question": f"When {n}?", "answer": a} for n, a in enumerate(("04/03/2021", other)))
    scored, told = outcomes(jsonl(*({**row, "reply": reply} for row in rows)))
    assert (scored[0], "YYYY-MM-DD" in told) == ("correct", asked)


@pytest.mark.parametrize(
    ("key", "near"),
    [
        ("8n - 3", "8n + 3"),
        ("y = 5x", "5"),
        ("x/2", "2"),
        (r"\frac{1}{2}x", r"\frac12"),
        (r"\pm 3", "3"),
        ("2(x - 3)", "2x - 3"),
        ("4t", "x = 4"),
        (r"11,\! 111,\! 100", "11"),
    ],
)
def test_math_takes_a_formula_as_its_key(key, near):
    row, math = {"question": "Find it.", "answer": key}, get_environment("math")
    scores = (
        score_row(math, {**row, "reply": rf"It is $\boxed{{{one}}}$."}) for one in (key, near)
    )
    assert [score.correct for score in scores] == [True, False]


@pytest.mark.parametrize(
    ("rest", "stands"),
    [
        ("To check the answer: 7 + 5 = 12, as the problem says.", True),
        ("Note that the other root, 91, is too large, so it is not possible here.", True),
        ("Having looked at all of it again, the answer is 8.", False),
        ("Wait, that is wrong, since we left out one of the cases.", False),
        ("It could perhaps be 8 if the ends of the range count too.", False),
        ("8", False),
    ],
)
def test_a_box_stands_unless_what_follows_goes_back_on_it(rest, stands):
    row = {"question": "Find it.", "answer": 7, "reply": rf"We get $\boxed{{7}}$. {rest}"}
    assert score_row(get_environment("math"), row).correct == stands
