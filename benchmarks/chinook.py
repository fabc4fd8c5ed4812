"""How a policy does on a real database that it has never seen, as `polymath ask` would play it.

    python benchmarks/chinook.py chinook.sqlite --policy tuned [--held-out] [--json]

An answer is right if it is the value that the question's SQL gives and a query returned it.
`--policy script:gold` plays that SQL, to check the benchmark itself.
"""

import argparse
import json
import time
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from polymath.core.loop import Policy, play
from polymath.database.client import Client
from polymath.database.rows import ToolError
from polymath.database.tools import QUERY
from polymath.engine import process
from polymath.envs.sql import ENVIRONMENT, asking
from polymath.envs.sql.answers import is_value
from polymath.envs.sql.game import SUPPORTED
from polymath.envs.sql.observations import cell
from polymath.errors import PolymathError
from polymath.policies.resolve import load_policy
from polymath.results import intervals

QUESTIONS = Path(__file__).with_name("chinook_questions.toml")
HELD_OUT = QUESTIONS.with_name("chinook_held_out.toml")


def trials(client: Client, policy: Policy, file: Path = QUESTIONS) -> Iterator[dict[str, Any]]:
    for kind, questions in tomllib.loads(file.read_text(encoding="utf-8")).items():
        for question, sql in questions.items():
            [(value,)] = client.call(QUERY, {"sql": sql}).rows
            episode = asking.own_episode(client, question, policy)
            episode.task = replace(episode.task, sql=sql)  # only a scripted player can see it
            began = time.perf_counter()
            [score] = play([episode], policy)
            if score.reward is None:
                raise PolymathError(score.why)
            report = asking.report(episode, policy)
            matches = is_value(report["answer"] or "", cell(value), rounded="AVG(" in sql)
            yield report | {
                "kind": kind,
                "expected": cell(value),
                "right": matches and score.outcome == SUPPORTED,
                "metrics": score.metrics,
                "seconds": round(time.perf_counter() - began, 2),
            }


def print_summary(rows: Sequence[dict[str, Any]]) -> None:
    share, interval = intervals.share([row["right"] for row in rows])
    low, high = interval or (0, 1)
    right = sum(row["right"] for row in rows)
    print(f"\n{rows[0]['policy']}: {right} of {len(rows)}, {share:.0%} ({low:.0%} to {high:.0%})")
    for kind in dict.fromkeys(row["kind"] for row in rows):
        marks = [row["right"] for row in rows if row["kind"] == kind]
        print(f"  {kind:10}{sum(marks)} of {len(marks)}")
    for name in ("format_compliance", "valid_calls"):
        values = [row["metrics"][name] for row in rows if name in row["metrics"]]
        print(f"{name}: {fmean(values):.0%}" if values else f"{name}: no calls")
    misleading = sum(row["outcome"] == SUPPORTED and not row["right"] for row in rows)
    print(f"wrong although a query returned it: {misleading}")
    tokens, seconds = (fmean(row[key] for row in rows) for key in ("tokens", "seconds"))
    print(f"a question: {tokens:.0f} tokens, {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask a policy 30 questions about Chinook.")
    parser.add_argument("database", type=Path)
    parser.add_argument("--policy", default="tuned")
    parser.add_argument("--held-out", action="store_true", help="ask the second set of questions")
    parser.add_argument("--json", action="store_true", help="one line a question, with its calls")
    options = parser.parse_args()
    process.prepare()
    rows = []
    try:
        with Client.over_stdio(options.database) as client:
            file = HELD_OUT if options.held_out else QUESTIONS
            for row in trials(client, load_policy(options.policy, ENVIRONMENT), file):
                rows.append(row)
                verdict = "right" if row["right"] else "WRONG"
                line = f"{verdict}  {row['question']}  {row['answer']!r} for {row['expected']!r}"
                print(json.dumps(row) if options.json else line, flush=True)
    except ToolError as error:
        parser.error(f"That is not the Chinook database: {error}")
    except PolymathError as error:
        parser.error(str(error))
    if not options.json:
        print_summary(rows)


if __name__ == "__main__":
    main()
