import random

from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.envs.sql import ENVIRONMENT as ENV
from polymath.envs.sql.questions import KINDS


def drills(count):
    rng = random.Random(0)
    return [ENV.drill(rng) for _ in range(count)]


def test_gold_wins_drills_of_kinds_that_the_splits_lack():
    tasks = drills(150)
    scores = play([Episode(ENV, task) for task in tasks], scripted(ENV))
    assert [task.sql for task, score in zip(tasks, scores, strict=True) if not score.correct] == []
    assert len({task.kind for task in tasks} - set(KINDS)) > 8


def test_no_drill_repeats_a_held_out_question():
    held_out = {task.question for split in ("validation", "test") for task in ENV.tasks(split)}
    assert not held_out & {task.question for task in drills(1500)}
