import json
import re
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import pytest

from polymath.core.episode import Episode
from polymath.core.task import DIFFICULTIES, RULES, SPLITS, Settings
from polymath.envs.budget import ENVIRONMENT, envelope
from polymath.envs.budget.bank import question_rows
from polymath.grading.tokens import load_counter

ROWS = question_rows()
BY_ID = {row["id"]: row for row in ROWS}
CASES = Path(__file__).parents[2] / "cases"
GOLD_TOKENS = {"easy": 14, "medium": 45, "hard": 100}


def points(row):
    key = row["keywords"] if "keywords" in row else [row["answer"]]
    return [[point] if isinstance(point, str) else point for point in key]


def holds(text, alternative):
    """Digits count as a whole word, and anything else as the start of one."""
    ending = r"\b" if alternative.isdigit() else ""
    return re.search(rf"\b{re.escape(alternative)}{ending}", text, re.IGNORECASE) is not None


def topics(rows):
    return {row["topic"] for row in rows}


def test_the_bank_is_large_and_varied():
    assert len(ROWS) >= 1100
    assert len(topics(ROWS)) >= 750
    assert len(topics(row for row in ROWS if row["difficulty"] == "hard")) >= 170
    assert sum(row["split"] == "test" for row in ROWS) >= 250


def test_every_tier_is_in_every_split():
    counts = Counter((row["difficulty"], row["split"]) for row in ROWS)
    assert set(counts) == set(product(DIFFICULTIES, SPLITS))
    assert min(counts.values()) >= 20


@pytest.mark.parametrize("column", ["id", "question"])
def test_nothing_is_listed_twice(column):
    counts = Counter(row[column].casefold() for row in ROWS)
    assert [value for value, count in counts.items() if count > 1] == []


def test_a_topic_stays_in_one_split():
    splits = defaultdict(set)
    for row in ROWS:
        splits[row["topic"].casefold()].add(row["split"])
    assert [topic for topic, found in splits.items() if len(found) > 1] == []


@pytest.mark.parametrize("fact", ["capital-of-france", "7-times-8", "hot-and-cold", "honey"])
def test_a_fact_and_its_inverse_share_a_topic(fact):
    assert BY_ID[fact]["topic"] == BY_ID[f"{fact}-inverse"]["topic"]


def test_ids_and_splits_do_not_drift():
    pinned = {
        "capital-of-france": "train",
        "spider-legs": "train",
        "rainbow": "train",
        "seasons": "test",
        "echo": "test",
        "wind": "train",
        "7-times-8": "train",
    }
    assert {name: BY_ID[name]["split"] for name in pinned} == pinned


def test_a_row_has_one_kind_of_key_and_clean_text():
    shared = {"id", "topic", "split", "difficulty", "question", "gold"}
    for row in ROWS:
        assert set(row) - shared in ({"answer"}, {"keywords"}), row
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", row["id"]), row
        alternatives = [alternative for point in points(row) for alternative in point]
        for text in (row["question"], row["gold"], *alternatives):
            assert re.fullmatch(r"\S+( \S+)*", text), row
            assert not set(text) & set("|{}<>"), row


def test_no_question_gives_its_answer_away():
    leaks = [
        (row["id"], alternative)
        for row in ROWS
        for point in points(row)
        for alternative in point
        if holds(row["question"], alternative)
    ]
    assert leaks == []


def test_every_gold_makes_every_point():
    missed = [
        (row["id"], point)
        for row in ROWS
        for point in points(row)
        if not any(holds(row["gold"], alternative) for alternative in point)
    ]
    assert missed == []


def test_golds_are_short_but_longer_than_one_character():
    count = load_counter().count
    assert [row["id"] for row in ROWS if count(row["gold"]) > GOLD_TOKENS[row["difficulty"]]] == []
    assert min(len(row["gold"]) for row in ROWS) >= 2


def test_harder_tiers_ask_for_more_points():
    allowed = {"easy": {1}, "medium": {1, 2}, "hard": {2, 3, 4}}
    assert [row["id"] for row in ROWS if len(points(row)) not in allowed[row["difficulty"]]] == []


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("3-plus-4", ["7", "seven"]),
        ("3-plus-4-inverse", ["4", "four"]),
        ("7-times-8", "56"),
        ("6-times-7-plus-8", "50"),
        ("sum-of-6-and-7-times-8", "104"),
        ("40-percent-of-45", ["18", "eighteen"]),
        ("meters-in-3-kilometers", ["3000", "3,000"]),
    ],
)
def test_generated_answers_are_right(name, answer):
    assert BY_ID[name]["answer"] == answer


def test_the_scoring_cases_are_not_in_the_bank():
    asked = {
        json.loads(line)["question"]
        for path in CASES.glob("budget_*.jsonl")
        for line in path.read_text(encoding="utf-8").splitlines()
    }
    assert asked
    assert asked.isdisjoint(row["question"] for row in ROWS)


@pytest.mark.parametrize("rules", RULES)
def test_every_gold_wins(rules):
    settings = Settings(rules=rules)
    lost = []
    for task in ENVIRONMENT.all_tasks():
        episode = Episode(ENVIRONMENT, task, settings)
        episode.step(envelope.fit(BY_ID[task.id]["gold"], settings.counter))
        if not episode.score().correct:
            lost.append(task.id)
    assert lost == []
