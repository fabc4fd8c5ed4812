import re
from fractions import Fraction
from string import Formatter

import pytest

from polymath.audit.driver import gold_failures
from polymath.core.task import SPLITS
from polymath.envs.math import ENVIRONMENT
from polymath.envs.math.families import families
from polymath.errors import InputError
from polymath.files.splits import with_tasks
from polymath.results.evaluation import held_out
from tests.support.command import jsonl, polymath
from tests.support.reading import read_tasks

STEPS = {"easy": (1, 2), "medium": (3,), "hard": (4, 5)}
PUBLISHED = (
    "He has 3*400=<<3*400=1200>>1,200 nails.\nThen 1,200+5=<<1200+5=1205>>1,205.\n#### 1,205"
)


def read(answer, **more):
    return ENVIRONMENT.read_task({"question": "How many?", "answer": answer, **more})


def test_every_split_has_every_one_of_at_least_twenty_families():
    names = {family.name for family in families()}
    assert len(names) == len(families()) >= 20
    for split in SPLITS:
        assert set(map(ENVIRONMENT.family, ENVIRONMENT.tasks(split))) == names


def test_a_family_has_its_tiers_steps_and_each_wording_gives_all_its_numbers():
    for family in families():
        assert len(family.steps) in STEPS[family.difficulty]
        for wording in (*family.wordings, *family.test_wordings):
            slots = {slot for _, slot, _, _ in Formatter().parse(wording)}
            assert {slot for slot in slots if slot and len(slot) == 1} == set(family.numbers)


def test_some_wordings_are_kept_for_the_test_split():
    def pattern(wording):
        parts = [re.escape(text) for text, *_ in Formatter().parse(wording + " ")]
        return r"\w+".join(parts).removesuffix("\\ ")

    for family in families():
        kept = re.compile("|".join(map(pattern, family.test_wordings)))
        for split in SPLITS:
            questions = [t.question for t in ENVIRONMENT.tasks(split) if t.family == family.name]
            assert any(map(kept.fullmatch, questions)) == (split == "test")


def test_every_equation_of_a_worked_solution_is_true():
    for task in ENVIRONMENT.tasks("validation"):
        equations = re.findall(r"(\d+)(% of| [-+*/]) (\d+) = (\d+)", task.solution)
        for left, sign, right, result in equations:
            a, b = Fraction(left), Fraction(right)
            values = {"+": a + b, "-": a - b, "*": a * b, "/": a / b, "% of": a * b / 100}
            assert values[sign.strip()] == int(result)
        assert equations[-2][-1] == task.answer


@pytest.mark.parametrize(
    ("answer", "key"),
    [(18, "18"), (0, "0"), (0.1, "0.1"), ("$1,250", "1250"), ("1/3", "1/3"), (PUBLISHED, "1205")],
)
def test_an_answer_is_a_number_in_any_usual_form(answer, key):
    assert ENVIRONMENT.answer_key(read(answer)) == key


@pytest.mark.parametrize(
    "answer", [None, "", "Paris", "3 or 4", "1/0", True, float("inf"), "9" * 5000, {}, "x ####"]
)
def test_any_other_answer_is_refused(answer):
    with pytest.raises(InputError, match="number"):
        read(answer)


def test_a_published_solution_becomes_the_gold_reply_with_room_to_spare():
    task = read(PUBLISHED)
    assert task.solution == "He has 3*400=1,200 nails.\nThen 1,200+5=1,205.\nAnswer: 1205"
    assert (task.difficulty, ENVIRONMENT.limits(task).tokens) == ("easy", 400)


def test_gold_wins_a_row_whose_own_solution_is_ambiguous():
    assert gold_failures(ENVIRONMENT, [read("The answer is 3 a day.\n#### 21")]) == []


def test_the_tasks_command_shows_the_exact_answer():
    row = jsonl({"question": "Half of 5?", "answer": "5/2=2.5\n#### 2.5"})
    assert polymath("tasks", "-", "--env", "math", "--json", stdin=row).lines[0]["answer"] == "5/2"


def test_a_task_survives_being_saved():
    for task in (*ENVIRONMENT.tasks("validation")[:8], read(PUBLISHED), read([2, "5%"])):
        again = ENVIRONMENT.read_task(ENVIRONMENT.write_task(task))
        for name in ("question", "answers", "solution", "difficulty", "family"):
            assert getattr(again, name) == getattr(task, name)
        assert ENVIRONMENT.limits(again) == ENVIRONMENT.limits(task)


def test_gsm8k_as_published_gives_200_held_out_tasks_that_gold_wins(public_data):
    env = with_tasks(ENVIRONMENT, read_tasks(ENVIRONMENT, public_data("gsm8k_test.jsonl")))
    tasks = held_out(env, "test", 200)
    assert len(tasks) == 200
    assert gold_failures(env, tasks) == []
