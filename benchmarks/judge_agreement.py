"""How often the offline judge agrees with people's verdicts, through the whole environment.

    python benchmarks/judge_agreement.py trivia_judged.jsonl [--show]

Each row is a `polymath score` row with `is_correct`. A hash of the question parts the rows into a
development half, whose disagreements `--show` lists, and a held-out half, which is only counted.
"""

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any

from polymath.core.episode import Score
from polymath.core.loop import replay
from polymath.core.task import RULES, Settings
from polymath.envs.budget import ENVIRONMENT

Judged = tuple[dict[str, Any], Score]


def is_development(row: dict[str, Any]) -> bool:
    return hashlib.sha256(row["question"].encode()).digest()[0] % 2 == 0


def summary(judged: list[Judged]) -> str:
    agreed = sum(score.correct == row["is_correct"] for row, score in judged)
    wrong = [score.correct for row, score in judged if not row["is_correct"]]
    return (
        f"agrees on {agreed / len(judged):.1%} of {len(judged):,}, "
        f"accepts {sum(wrong) / len(wrong):.1%} of the {len(wrong)} wrong"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Compare the offline judge with people's verdicts."
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", action="store_true", help="list development disagreements")
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.file.read_text(encoding="utf-8").splitlines()]
    for rules in RULES:
        settings = Settings(rules=rules)
        judged = [
            (row, replay(ENVIRONMENT, ENVIRONMENT.read_task(row), [row["reply"]], settings))
            for row in rows
        ]
        development = [pair for pair in judged if is_development(pair[0])]
        held_out = [pair for pair in judged if not is_development(pair[0])]
        for name, part in (("development", development), ("held out", held_out), ("all", judged)):
            print(f"{rules:8}{name:13}{summary(part)}")
        for row, score in development if arguments.show and rules == "strict" else ():
            if score.correct != row["is_correct"]:
                print(row["question"], row["answer"][:5], row["reply"], score.why, sep="\n    ")


if __name__ == "__main__":
    main()
