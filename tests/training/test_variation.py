import json
import random
import re

import pytest

from polymath.training.variation import other_numbers, other_values

STORY = "Ana had 30 pears and 8 figs. She sold 12 pears, and shared the rest among 3 friends."
CITIES = {("route", "arguments", "to"): ["Lima"], ("route", "arguments", "from"): ['Port "B"']}


def call(**arguments):
    return json.dumps({"name": "route", "arguments": arguments}, separators=(",", ":"))


def test_a_story_with_other_numbers_has_its_sums_worked_again():
    rng = random.Random(0)
    made = [*filter(None, (other_numbers(STORY, "30-12=18\n18/3=6", rng) for _ in range(50)))]
    assert len(set(made)) > 25
    for story, sums in made:
        had, figs, sold, friends = map(int, re.findall(r"\d+", story))
        left = had - sold
        assert sums == f"{had}-{sold}={left}\n{left}/{friends}={left / friends:g}"
        assert (left % friends, friends < figs < sold < had) == (0, True)


@pytest.mark.parametrize(
    ("story", "reply"),
    [
        ("How many days are in 3 weeks?", "3*7=21"),  # 7 is not the story's
        ("She has 4 bags, 4 hats and 5 pens a bag.", "4*5=20"),  # which 4?
        ("He has 5 and 3, and 8 are red.", "5+3=8\n8-3=5"),  # which 8?
        ("It costs 2.5 and she buys 5.", "2*5=10"),
        ("Take 20% of 50.", "20*50=1000"),
        ("She has 5 and gets 3.", "She has 5+3=8"),
        ("She has 5 and gets 3.", "8"),
    ],
)
def test_numbers_stay_where_a_change_could_make_the_reply_wrong(story, reply):
    assert other_numbers(story, reply, random.Random(0)) is None


def test_copied_values_change_in_the_question_and_in_the_call():
    reply = call(**{"from": "to", "to": "New York", "seats": 2})
    varied = other_values("2 seats, to → New York", reply, CITIES, random.Random(0))
    assert varied == (
        '2 seats, Port "B" → Lima',
        call(**{"from": 'Port "B"', "to": "Lima"}, seats=2),
    )


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Go to Paris", call(to="Paris", country="France")),  # which follows from the city
        ("Paris, I mean Paris", call(to="Paris")),
        ("From York to New York", call(**{"from": "York", "to": "New York"})),
        ("Go to Paris", "Paris"),
    ],
)
def test_values_stay_where_a_change_could_make_the_reply_wrong(question, reply):
    assert other_values(question, reply, CITIES, random.Random(0)) is None
