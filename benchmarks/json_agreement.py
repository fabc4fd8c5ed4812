"""Whether the reported accuracy on tool calls is that of a plain comparison, row for row.

    polymath eval --env budget --policy run:DIR --tasks LOG --split all --save EPISODES
    python benchmarks/json_agreement.py LOG EPISODES

Each row of LOG is one request and one call, in OpenAI's form. None of Polymath's code is used.
"""

import argparse
import json
from pathlib import Path
from typing import Any


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare saved verdicts with `==` on parsed JSON.")
    parser.add_argument("log", type=Path)
    parser.add_argument("episodes", type=Path)
    given = parser.parse_args()
    calls: dict[str, list[Any]] = {}
    for row in map(json.loads, given.log.read_bytes().splitlines()):
        *_, request, answer = row["messages"]
        call = answer["tool_calls"][0]["function"]
        wanted = {"name": call["name"], "arguments": json.loads(call["arguments"])}
        calls.setdefault(request["content"].strip(), []).append(wanted)
    episodes = [json.loads(line) for line in given.episodes.read_bytes().splitlines()]
    plain = [parsed(one["replies"][0]) in calls[one["question"]] for one in episodes]
    graded = [one["outcome"] == "correct" for one in episodes]
    differing = [one for one, a, b in zip(episodes, plain, graded, strict=True) if a != b]
    for one in differing:
        print(f"{one['outcome']}: {one['replies'][0]} for {calls[one['question']]}")
    print(
        f"Of {len(episodes):,} replies, {sum(graded):,} are graded right and {sum(plain):,} equal "
        f"the call. The two differ on {len(differing):,}."
    )


if __name__ == "__main__":
    main()
