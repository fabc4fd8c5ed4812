"""How often the graders agree with published verdicts, through a whole environment.

    python benchmarks/judge_agreement.py FILE [--env budget] [--judge local] [--show]

A row with `is_correct` is a `polymath score` row with a person's or a publisher's verdict. A row
with a `rationale` (AQuA) or a `solution` (MATH) gives two: its own worked answer, which is right,
and the same text under another key, where it is wrong. A hash of the question parts the rows into
a development half, whose disagreements `--show` lists, and a held-out half, which is only counted.
"""

import argparse
import hashlib
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polymath.core.episode import Score
from polymath.core.task import Settings
from polymath.envs import get_environment
from polymath.grading.live_judge import choose_judge
from polymath.results.scoring import score_row

Row = dict[str, Any]


def judged_rows(rows: list[Row]) -> Iterator[Row]:
    rng = random.Random(0)
    for row in rows:
        if "is_correct" in row:
            yield row
            continue
        if "rationale" in row:
            choices = [option.partition(")")[2] for option in row["options"]]
            task = {"question": row["question"], "choices": choices, "reply_format": "plain"}
            right, reply = row["correct"], row["rationale"]
            keys = [
                k
                for k, text in zip("ABCDE", choices, strict=True)
                if text != choices["ABCDE".index(right)]
            ]
        else:
            task, right, reply = (
                {"question": row["problem"]},
                rf"\boxed{{{row['answer']}}}",
                row["solution"],
            )
            keys = [
                rf"\boxed{{{other['answer']}}}"
                for other in rows
                if other["answer"] != row["answer"]
            ]
        yield {**task, "answer": right, "reply": reply, "is_correct": True}
        yield {**task, "answer": rng.choice(keys), "reply": reply, "is_correct": False}


def is_development(row: Row) -> bool:
    return hashlib.sha256(row["question"].encode()).digest()[0] % 2 == 0


def summary(judged: list[tuple[Row, Score]]) -> str:
    agreed = sum(score.correct == row["is_correct"] for row, score in judged)
    right, wrong = (
        [s.correct for row, s in judged if row["is_correct"] == v] for v in (True, False)
    )
    return (
        f"agrees on {agreed / len(judged):.1%} of {len(judged):,}; accepts "
        f"{sum(right) / len(right):.1%} of the right and {sum(wrong) / len(wrong):.1%} of the wrong"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the graders with published verdicts.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--env", default="budget")
    parser.add_argument("--rules", default="strict")
    parser.add_argument("--judge", default="keyword")
    parser.add_argument("--show", action="store_true", help="list development disagreements")
    parser.add_argument("--development", action="store_true", help="leave the held-out half alone")
    given = parser.parse_args()
    env, settings = (
        get_environment(given.env),
        Settings(rules=given.rules, judge=choose_judge(given.judge)),
    )
    rows = judged_rows([json.loads(line) for line in given.file.read_bytes().splitlines()])
    judged = [
        (r, score_row(env, r, settings)) for r in rows if is_development(r) or not given.development
    ]
    development = [pair for pair in judged if is_development(pair[0])]
    for row, score in development if given.show else ():
        if score.correct != row["is_correct"]:
            print(f"{row['answer']!s:.60} | {row['reply'][-200:]!r} | {score.why}")
    print(f"development  {summary(development)}")
    if not given.development:
        print(f"held out     {summary([pair for pair in judged if not is_development(pair[0])])}")


if __name__ == "__main__":
    main()
