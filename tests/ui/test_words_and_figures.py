import random

import pytest

from polymath.envs import all_environments
from polymath.errors import InputError, Message, SettingError
from polymath.files.record import ColumnError
from polymath.ui.advice import CONTROLS, for_the_page
from polymath.ui.controls import held_out_choices
from polymath.ui.markup import rounded_parts
from polymath.ui.match import typical
from polymath.ui.replies import side_by_side


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (ColumnError("Which is the answer?"), "Which is the answer? See “Columns”."),
        (SettingError("minutes", "must be over 0."), "“Minutes” must be over 0."),
        (
            Message.after("a.xlsx: ", Message("has queries.", "database", "Give --database FILE.")),
            "a.xlsx: has queries. Give --database FILE (on the command line).",
        ),
        (InputError("The reply use --model is wrong."), "The reply use --model is wrong."),
    ],
)
def test_advice_names_a_control_or_says_that_it_is_for_the_command_line(message, shown):
    assert for_the_page(message) == shown


def test_each_control_that_advice_names_is_on_the_page():
    from polymath.grading.judge import KeywordJudge
    from polymath.serving.access import Access
    from polymath.serving.players import Players
    from polymath.ui.page import build_page

    blocks = build_page(KeywordJudge(), Access("127.0.0.1"), Players()).blocks.values()
    labels = {str(getattr(block, name, "")) for block in blocks for name in ("label", "value")}
    assert set(CONTROLS.values()) <= labels


def test_rounded_parts_add_up_to_their_rounded_total():
    rng = random.Random(0)
    for _ in range(500):
        parts = [rng.uniform(-1, 1) for _ in range(rng.randint(1, 8))]
        shown = rounded_parts(parts)
        assert round(sum(shown), 3) == round(sum(parts), 3)
        assert all(abs(a - b) < 0.001 for a, b in zip(parts, shown, strict=True))


def test_the_first_episode_is_a_typical_one():
    def played(*episodes):
        return [{"at": at, "outcome": o, "tokens": t} for at, (o, t) in enumerate(episodes)]

    tuned = played(
        ("correct", 73), ("wrong", 95), ("correct", 95), ("correct", 96), ("correct", 99)
    )
    base = played(("wrong", 40), ("wrong", 300), ("wrong", 90), ("wrong", 310), ("wrong", 480))
    assert [record["at"] for record in typical(tuned, base)] == [3, 3]


def test_json_is_marked_by_field_and_not_by_its_spelling():
    expected = '{"name":"book","arguments":{"day":"Friday","people":4,"room":"A"}}'
    reply = '{"arguments": {"people": 4.0, "day": "Monday", "quiet": true}, "name": "book"}'
    wanted, given = side_by_side(expected, reply)
    assert [(line.field, line.value) for line in given if line.differs] == [
        ("day", '"Monday"'),
        ("room", "(absent)"),
        ("quiet", "true"),
    ]
    assert [line.field for line in wanted] == ["name", "day", "people", "room", "quiet"]
    assert side_by_side(expected, '{"name":')[1] == [("", '{"name":', False)]


def test_no_two_tasks_have_one_label():
    for env in all_environments():
        labels = [label for label, _ in held_out_choices(env)]
        assert len(set(labels)) == len(labels)
