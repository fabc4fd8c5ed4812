import json
import random
from dataclasses import replace

import pytest

from polymath.core.task import DIFFICULTIES, SPLITS
from polymath.errors import InputError
from polymath.files.splits import with_tasks
from tests.support.reading import read_tasks
from tests.support.toy_env import TOY, riddle


@pytest.fixture
def task_file(tmp_path):
    def write(*rows):
        path = tmp_path / "tasks.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        return path

    return write


def split_of(tasks):
    env = with_tasks(TOY, tasks)
    return {task.id: split for split in SPLITS for task in env.tasks(split)}


def test_a_bad_row_is_named_by_its_line(task_file):
    with pytest.raises(InputError, match=r"tasks.jsonl, line 2: A riddle needs"):
        read_tasks(TOY, task_file({"question": "a", "answer": "b"}, {"question": "c"}))


def test_an_environment_that_makes_its_own_tasks_says_so(task_file):
    with pytest.raises(InputError, match="takes no task file"):
        read_tasks(replace(TOY, read_task=None), task_file({}))


def test_an_exact_repeat_is_left_out_openly_and_a_near_one_gets_its_own_id(task_file):
    row, notes = {"question": "a", "answer": "b"}, []
    tasks = read_tasks(TOY, task_file(row, {**row, "answer": "c"}, row), notes.append)
    assert [(task.id, task.word) for task in tasks] == [("a", "b"), ("a#2", "c")]
    assert notes == [
        "tasks.jsonl: left out 1 of 3 rows (line 3 repeats line 1).",
        "tasks.jsonl: conflicting answers to 1 question: “a” has “b” and “c”.",
    ]


def test_the_new_environment_has_only_these_tasks():
    env = with_tasks(TOY, [riddle("mine")])
    assert list(env.all_tasks()) == list(env.tasks("train")) == [riddle("mine")]


@pytest.mark.parametrize(("count", "sizes"), [(2, [1, 0, 1]), (3, [1, 1, 1]), (100, [70, 10, 20])])
def test_even_a_small_set_reaches_each_split_that_it_can(count, sizes):
    splits = list(split_of([riddle(str(n)) for n in range(count)]).values())
    assert [splits.count(split) for split in SPLITS] == sizes


def test_each_split_gets_each_tier_whatever_the_order():
    tasks = [riddle(f"{tier}{n}", tier) for tier in DIFFICULTIES for n in range(10)]
    env = with_tasks(TOY, tasks)
    assert all({t.difficulty for t in env.tasks(split)} == set(DIFFICULTIES) for split in SPLITS)
    assert split_of(tasks) == split_of(random.Random(0).sample(tasks, len(tasks)))


def test_tasks_linked_by_a_topic_or_a_wording_never_straddle():
    tasks = []
    for n in range(30):
        first = riddle(f"a{n}")
        retyped = replace(riddle(f"b{n}", "hard"), question=f" RIDDLE  A{n} ")
        tasks += [first, retyped, replace(riddle(f"c{n}"), topic=retyped.topic)]
    splits = split_of(tasks)
    assert all(splits[f"a{n}"] == splits[f"b{n}"] == splits[f"c{n}"] for n in range(30))
    assert set(splits.values()) == set(SPLITS)
