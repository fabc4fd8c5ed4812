"""How fast `prd` replies are scored on one core, and how the time grows with their length.

    python benchmarks/prd_speed.py [--rules strict] [--episodes 2000]

Every reply is distinct and goes through `replay`: counting tokens, parsing JSON, reading the PRD
and summing. Times are this process's CPU time. Sentences do recur across replies, as in training,
and the reader remembers the tokens of short ones.
"""

import argparse
import random
import time
from collections.abc import Sequence

from polymath.core.loop import replay
from polymath.core.task import MAX_TOKEN_LIMIT, RULES, Settings
from polymath.envs.prd import ENVIRONMENT
from polymath.envs.prd.actions import DRAFT, MESSAGE, SUBMIT, write_action
from polymath.envs.prd.constraint import Scenario
from polymath.envs.prd.players import plain_prd
from polymath.envs.prd.scenarios import CHECKOUT
from polymath.envs.prd.strict.reader import review_statements

Play = tuple[Scenario, list[str]]

WORDINGS = ("{}", "We must {}", "Please {}", "Do not {}", "Maybe {}", "The team will {}")
# Each is repeated to the length wanted, with a count in place of {}.
SHAPES = {
    "requirements": "Spend at most ${}k. Require biometric 2FA. ",
    "one clause": "require the biometric 2FA{} of ",
    "one list": "biometric 2FA, item{}, ",
    "one subject": "checkout and cart{} and ",
    "denials": "not a{} never 2FA ",
    "hedges": "maybe 2FA{} or ",
    "amounts": "${}k under ",
    "number words": "fifty thousand and ",
    "brackets": "2FA (a b{}) is (",
    "headings": "Must have{}:\n- 2FA\n",
    "phrases": "at the very no more ",
    "particles": "sign users in with ",
    "pronouns": "It takes one click{}, it ",
    "one word": "bio{}",
    "punctuation": "2FA (<[.. -- ",
    "disguises": "n0\u200bt é{} nоо ",
}
LENGTHS = (10_000, 80_000)  # characters
MEGABYTE = 1_000_000


def distinct_plays(count: int) -> list[Play]:
    """Whole episodes of every tier, right and wrong, in which no reply comes twice."""
    rng, tasks = random.Random(0), list(ENVIRONMENT.all_tasks())
    plays, seen = [], set()
    while len(plays) < count:
        task = rng.choice(tasks)
        orders = (c.stated[0].lower() + c.stated[1:] for c in task.constraints)
        prd = " ".join(rng.choice(WORDINGS).format(order) for order in orders)
        replies = [write_action(MESSAGE, f"Needs {len(plays)}?", to) for to in task.experts]
        if task.constraints[-1].held_back:
            draft = plain_prd(rng.sample(task.constraints[:-1], len(task.experts)))
            replies.append(write_action(DRAFT, draft))
        replies.append(write_action(SUBMIT, prd))
        if seen.isdisjoint(replies):
            seen.update(replies)
            plays.append((task, replies))
    return plays


def replay_seconds(plays: Sequence[Play], settings: Settings) -> float:
    start = time.process_time()
    for task, replies in plays:
        replay(ENVIRONMENT, task, replies, settings)
    return time.process_time() - start


def reading_seconds(prd: str) -> float:
    start = time.process_time()
    review_statements(prd, CHECKOUT.constraints)
    return time.process_time() - start


def repeated(shape: str, length: int) -> str:
    return "".join(shape.format(count) for count in range(length // 4))[:length]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the scoring of prd replies.")
    parser.add_argument("--rules", choices=RULES, default="strict")
    parser.add_argument("--episodes", type=int, default=2000)
    options = parser.parse_args()
    settings = Settings(rules=options.rules, token_limit=MAX_TOKEN_LIMIT)
    plays = distinct_plays(3 * options.episodes)  # each measure has replies of its own
    finals = [(task, replies[-1:]) for task, replies in plays[1::3]]
    easy = [(task, replies[-1:]) for task, replies in plays[2::3] if task.difficulty == "easy"]
    measures = {"whole episodes": plays[::3], "finals alone": finals, "easy finals alone": easy}
    for name, some in measures.items():
        count = sum(len(replies) for _, replies in some)
        rate = count / replay_seconds(some, settings)
        print(f"{name}: {rate:,.0f} replies a second, over {count:,} distinct replies")

    # A reply over the token limit is not read, so the strict reader is timed on its own as well.
    print(f"\nMicroseconds a character, at {LENGTHS[0]:,} and {LENGTHS[1]:,} characters")
    print(f"{'':16}{'whole path':>16}{'reader alone':>16}")
    for name, shape in SHAPES.items():
        prds = [repeated(shape, length) for length in LENGTHS]
        whole = [replay_seconds([(CHECKOUT, [write_action(SUBMIT, p)])], settings) for p in prds]
        spent = zip([*whole, *map(reading_seconds, prds)], LENGTHS * 2, strict=True)
        print(f"{name:16}" + "".join(f"{1e6 * s / n:8.2f}" for s, n in spent), flush=True)
    huge = write_action(SUBMIT, repeated(SHAPES["requirements"], MEGABYTE))
    print(f"\nA megabyte of reply: {replay_seconds([(CHECKOUT, [huge])], settings):.2f} s")


if __name__ == "__main__":
    main()
