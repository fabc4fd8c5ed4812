"""How often the math grader agrees with GSM8K's own verdicts, through the whole environment.

    python benchmarks/math_agreement.py gsm8k_judged.jsonl [--show]

Each row is a `polymath score` row with `is_correct`. `--show` lists the disagreements.
"""

import argparse
from pathlib import Path

from polymath.analysis.scoring import score_row
from polymath.core.task import RULES, Settings
from polymath.envs.math import ENVIRONMENT
from polymath.files.rows import read_rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the math grader with GSM8K's verdicts.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", action="store_true", help="list the disagreements")
    arguments = parser.parse_args()
    rows = read_rows(arguments.file)
    for rules in RULES:
        settings = Settings(rules=rules)
        scores = [(row, score_row(ENVIRONMENT, row.values, settings)) for row in rows]
        differ = [
            (row, score) for row, score in scores if score.correct != row.values["is_correct"]
        ]
        accepted = sum(score.correct for _, score in differ)
        print(
            f"{rules:8}agrees on {len(rows) - len(differ):,} of {len(rows):,} "
            f"({1 - len(differ) / len(rows):.2%}): accepts {accepted} marked wrong, "
            f"refuses {len(differ) - accepted} marked right"
        )
        for row, score in differ if arguments.show else ():
            print(f"    line {row.line}: {row.values['reply'][-100:]!r}\n        {score.why}")


if __name__ == "__main__":
    main()
