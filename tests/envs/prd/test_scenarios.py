import hashlib
from collections import Counter
from itertools import combinations

import pytest

from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.core.task import RULES, SPLITS, Settings
from polymath.envs.prd import ENVIRONMENT
from polymath.envs.prd.players import gold_replies

TASKS = list(ENVIRONMENT.all_tasks())
SLACK = 2  # tokens


def test_half_of_each_split_is_easy_and_ids_are_unique():
    tiers = [Counter(task.difficulty for task in ENVIRONMENT.tasks(split)) for split in SPLITS]
    assert tiers == [{"easy": 2 * n, "medium": n, "hard": n} for n in (375, 75, 150)]
    assert len({task.id for task in TASKS}) == len(TASKS)


def test_no_requirement_is_in_two_splits():
    subjects = [{c.subject for t in ENVIRONMENT.tasks(s) for c in t.constraints} for s in SPLITS]
    subjects.append({c.subject for c in ENVIRONMENT.find_task("checkout").constraints})
    assert all(one.isdisjoint(other) for one, other in combinations(subjects, 2))


def test_what_a_player_sees_has_not_changed():
    """A tuned checkpoint and its results hold only for these very tasks."""
    seen = [(t.id, t.question, [c.said for c in t.constraints], gold_replies(t)) for t in TASKS]
    assert hashlib.sha256(repr(seen).encode()).hexdigest()[:16] == "419c329402bd1bd3"


def test_no_secret_is_in_what_the_player_first_reads():
    for task in TASKS:
        visible = " ".join(m.content for m in Episode(ENVIRONMENT, task).messages).lower()
        assert not [secret for secret in ENVIRONMENT.secrets(task) if secret.lower() in visible]


def test_gold_fits_every_task_with_some_slack():
    count = Settings().counter.count
    for task in TASKS:
        limits, replies = ENVIRONMENT.limits(task), gold_replies(task)
        assert count(replies[-1]) + SLACK <= limits.tokens
        assert len(replies) + SLACK <= limits.turns


def test_a_gold_sentence_follows_from_the_experts_sentence_alone():
    pairs = {(c.said, c.stated) for task in TASKS for c in task.constraints}
    assert len(pairs) == len(dict(pairs))


@pytest.mark.parametrize("rules", RULES)
def test_gold_wins_every_task_in_the_planned_turns(rules):
    episodes = [Episode(ENVIRONMENT, task, Settings(rules=rules)) for task in TASKS]
    for task, score in zip(TASKS, play(episodes, scripted(ENVIRONMENT)), strict=True):
        assert score.correct, (task.id, score.why)
        assert [turn.reply for turn in score.turns] == gold_replies(task)
        assert score.metrics["discovered"] == 1
