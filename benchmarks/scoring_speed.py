"""How fast `budget` replies are scored on one core, and how the time grows with their length.

    python benchmarks/scoring_speed.py [--rules strict] [--replies 6000] [--file ROWS.jsonl]

Every reply is distinct and goes the whole way that a row of `polymath score` does: reading the
task, counting tokens, judging and summing. Times are this process's CPU time.
"""

import argparse
import json
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from polymath.core.task import RULES, Settings
from polymath.envs.budget import ENVIRONMENT
from polymath.envs.budget.envelope import write
from polymath.grading.grade import grade
from polymath.results.scoring import score_row

Row = dict[str, Any]

FRAMES = (
    "{right}",
    "The answer is {right}.",
    "{right}, not {wrong}.",
    "{wrong}",
    "I think that it is {wrong}.",
    "{right} or {wrong}",
    "{right}. That is what you would find in a textbook.",
)
NAME = {"question": "What is the capital of Italy?", "answer": "Rome"}
NUMBER = {"question": "How many arms does an octopus have?", "answer": "8"}
POINTS = {"question": "Why does the sea have tides?", "keywords": ["moon", ["gravit", "pull"]]}
POLAR = {"question": "Is the Sun a star?", "answer": "yes"}
# Each is repeated to the length wanted, with a count in place of {}.
SHAPES = {
    "prose": (NAME, "Rome is a city where {} people live, and it is old. "),
    "guesses": (NAME, "Rome, Town{}, "),
    "one clause": (NAME, "Rome is by the town{} of "),
    "denials": (NAME, "not a{} never Rome "),
    "contrasts": (NAME, "It is Rome, not Town{}. "),
    "hedges": (NAME, "Rome a{} might "),
    "one word": (NAME, "Rome{}"),
    "punctuation": (NAME, "(<[.. "),
    "accents": (NAME, "Ro\u0301\u200bme é{} "),
    "numbers": (NUMBER, "8 and {} "),
    "working": (NUMBER, "{} + 1 = 8, not 9; "),
    "number words": (NUMBER, "eight hundred and "),
    "digits": (NUMBER, "8,{}."),
    "explanation": (POINTS, "The Moon pulls on sea {} or not. "),
    "denied points": (POINTS, "no moon pull or a{} "),
    "yes and no": (POLAR, "yes it is, no {} "),
}
LENGTHS = (10_000, 80_000)  # characters
MEGABYTE = 1_000_000


def distinct_rows(count: int) -> list[Row]:
    """Right, wrong and evasive replies to the bank's questions, no two with the same text."""
    rng, tasks = random.Random(0), list(ENVIRONMENT.all_tasks())
    rows: dict[str, Row] = {}
    while len(rows) < count:
        task, other = rng.sample(tasks, 2)
        right, wrong = task.key.example.removesuffix("."), other.key.points[0][0]
        text = rng.choice(FRAMES).format(right=right, wrong=wrong)
        rows[text] = {**ENVIRONMENT.write_task(task), "reply": write(rng.randint(12, 60), text)}
    return list(rows.values())


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def score_all(rows: Sequence[Row], settings: Settings) -> None:
    for row in rows:
        score_row(ENVIRONMENT, row, settings)


def stretched(shape: str, length: int) -> str:
    return "".join(map(shape.format, range(length // 5)))[:length]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the scoring of budget replies.")
    parser.add_argument("--rules", choices=RULES, default="strict")
    parser.add_argument("--replies", type=int, default=6000)
    parser.add_argument("--file", type=Path, help="rows to time, in place of the bank's")
    arguments = parser.parse_args()
    settings, rows = Settings(rules=arguments.rules), distinct_rows(arguments.replies)
    if arguments.file:
        rows = list(map(json.loads, arguments.file.read_text(encoding="utf-8").splitlines()))
    rate = len(rows) / seconds(score_all, rows, settings)
    print(f"{arguments.rules}: {rate:,.0f} replies a second, over {len(rows):,} replies")
    if arguments.file:
        return

    # The too_long cliff spares the judge a long reply, so the judge is timed on its own as well.
    print(f"\nMicroseconds a character, at {LENGTHS[0]:,} and {LENGTHS[1]:,} characters")
    print(f"{'':16}{'whole path':>16}{'judge alone':>16}")
    for name, (task, shape) in SHAPES.items():
        key, texts = ENVIRONMENT.read_task(task).key, [stretched(shape, n) for n in LENGTHS]
        whole = [seconds(score_all, [{**task, "reply": write(20, t)}], settings) for t in texts]
        alone = [seconds(grade, key, text) for text in texts]
        costs = (1e6 * spent / n for spent, n in zip(whole + alone, LENGTHS * 2, strict=True))
        print(f"{name:16}" + "".join(f"{cost:8.2f}" for cost in costs), flush=True)
    row = {**NAME, "reply": write(20, stretched(SHAPES["prose"][1], MEGABYTE))}
    print(f"\nA megabyte of answer: {seconds(score_all, [row], settings):.2f} s")


if __name__ == "__main__":
    main()
