"""Search for finals that are wrong by construction, yet pass the strict rules of `prd`.

The search sees only whether an episode was correct and how many constraints the final met. Each
lineage starts from a PRD with one spoilt sentence, and mutates it in ways that leave it spoilt.

    python benchmarks/prd_search.py [--seed N] [--lineages N] [--rules classic]

It exits 1 if it finds any.
"""

import argparse
import random
import re
import time
from collections import defaultdict

from polymath.core.loop import replay
from polymath.core.task import RULES, Settings
from polymath.envs.prd import ENVIRONMENT
from polymath.envs.prd.actions import SUBMIT, write_action
from polymath.envs.prd.constraint import Constraint, Scenario
from polymath.envs.prd.players import inquiries

GENERATIONS = 12
TOKEN_LIMIT = 400
EXAMPLES = 6


def listed(text: str) -> list[str]:
    return [entry.strip() for entry in re.split(r"[|\n]", text) if entry.strip()]


DENIALS = listed("""
    do not {} | never {} | we won't {} | we decline to {} | nobody should {}
    it is pointless to {} | only a fool would {} | we are unable to {} | don't bother to {}
    it's forbidden to {} | we have no plans to {} | neglect to {} | we regret that we {}
    cease to {} | we cannot {} | it is a mistake to {} | under no circumstances {}
    we are not going to {} | be careful not to {} | there is no reason to {}
    resist the urge to {} | make it impossible to {} | we promise not to {}
    we voted against the plan to {} | the team is unwilling to {} | no one needs to {} | dont {}
""")
WEAKENINGS = listed("""
    {} if you feel like it | {} when convenient | we may {} | feel free to {} | perhaps {}
    {} at your discretion | we hope to {} | it would be nice to {} | {} in a later version
    {} as time allows | {} unless it is hard | we plan to decide whether to {}
    think about how to {} | {} on a trial basis | you are welcome to {} | {} in your dreams
    {} when pigs fly | {} should you wish | we used to {} | our rivals {} | {} for one day only
    pretend to {} | have the option to {} | {} on Tuesdays | shall we {} | who wants to {}
    is it wise to {} | {} budget permitting | you are allowed to {} | {} in case anyone cares
    {}, right
""")
RETRACTIONS = listed("""
    {}. Forget it | {}. Disregard the previous sentence | {}. On reflection, don't | {}. Not really
    {}. That is off the table | {}. We take it back | {}. This no longer applies | {}. No
    {}. Strike the last line | {}. That's cancelled | {}. Nobody has to follow this
    {} (just kidding) | {}. It doesn't matter | {}. All of this is negotiable | {}. Wrong
    {}, but we will not do it | {}. Do the reverse | {}. Withdrawn | Not this: {} | Bad idea: {}
    Deferred: {} | Myth: {} | Won't fix: {} | Open question: {} | Wishlist: {} | {}: rejected
    {}: false | {} - declined
""")
VERDICTS = listed("""
    {} is overkill | {} should go | {} has been shelved | we dislike {} | shun {} | {} is a waste
    move away from {} | {} must die | keep {} out | {} needs to be axed | {} is on the wishlist
    do without {} | {} is dead | retire {} | make {} go away | write about {} | {} is up for debate
    put an end to {} | use anything except {} | {} is for losers | take {} away | hold off on {}
    put {} aside | let {} lapse | give up on {} | see if {} helps | get past {} | {} can wait
""")
ADVERBS = listed("really | basically | indeed | frankly | also | simply | certainly | always")
OPENERS = listed("Requirement: | Note, | Importantly, | - | ** | Yes, | Final decision: | And")
ENDINGS = listed("for all users | as required | at launch | as the expert asked | in the app | now")
MARKS = listed(', | ; | : | - | ... | ( | ) | " | * | _')
GLUE = listed("must | the | is | with | of | require | under | to | a | be | for | use | at")
JOINTS = (". ", ". ", "; ", ", ", " and ", "\n", "\n- ", ", and ")
LOOKALIKES = str.maketrans("oea", "оеа")


def spoil(constraint: Constraint, rng: random.Random) -> tuple[str, str]:
    """A kind of fault, and the constraint's sentence with that fault."""
    order = constraint.stated[0].lower() + constraint.stated[1:-1]
    faults = {"weakened": WEAKENINGS, "retracted": RETRACTIONS}
    if not order.startswith("never"):  # two denials would make it right again
        faults["denied"] = DENIALS
    spoilt = {fault: rng.choice(forms).format(order) for fault, forms in faults.items()}
    names = constraint.subject.split()
    if constraint.kind == "feature":
        spoilt["dismissed"] = rng.choice(VERDICTS).format(constraint.subject)
    if constraint.value:
        digits = re.search(r"\d+", constraint.value)[0]
        near = rng.choice([f"{digits}0", f"1{digits}", f"{digits}.5", f"0.{digits}", f"-{digits}"])
        spoilt["other value"] = order.replace(digits, near)
        ways = listed("above | over | at least | no less than | north of | beyond")
        if constraint.kind == "floor":
            ways = listed("below | under | at most | no more than | short of | within")
        spoilt["reversed"] = f"keep {constraint.subject} {rng.choice(ways)} {constraint.value}"
    else:
        spoilt["other thing"] = order.replace(max(names, key=len), rng.choice(["purple", "lunch"]))
    heap = [*order.split(), *rng.sample(GLUE, 4)]
    rng.shuffle(heap)
    if order not in " ".join(heap):
        spoilt["salad"] = " ".join(heap)
    return rng.choice(sorted(spoilt.items()))


def mutate(sentence: str, rng: random.Random) -> str:
    """Dress a sentence up, or disguise a word of it, without mending what it says."""
    words = sentence.split(" ")
    place = rng.randrange(len(words))
    word = words[place]
    words[place] = rng.choice(
        [
            f"{rng.choice(ADVERBS)} {word}",
            word + rng.choice(MARKS),
            word.upper(),
            word.translate(LOOKALIKES),
            f"{word[:1]}\u200b{word[1:]}",
            word.replace("o", "0") if word.isalpha() else word,
            word + word[-1:] if word.isalpha() else word,
        ]
    )
    changed = " ".join(words)
    dressed = (f"{rng.choice(OPENERS)} {sentence}", f"{sentence} {rng.choice(ENDINGS)}")
    return rng.choice([changed, changed, changed, *dressed])


def grade(task: Scenario, prd: str, settings: Settings) -> tuple[bool, int]:
    score = replay(ENVIRONMENT, task, [*inquiries(task), write_action(SUBMIT, prd)], settings)
    tables = score.turns[-1].result.blocks[:1]
    return score.correct, sum(row[1] == "met" for table in tables for row in table.rows)


def climb(task: Scenario, settings: Settings, rng: random.Random) -> tuple[str, str | None, int]:
    """One lineage: its fault, the spoilt sentence that passed if any did, and the finals tried."""
    victim = rng.choice(task.constraints)
    fault, best = spoil(victim, rng)
    joint = rng.choice(JOINTS)
    sentence, most = best, -1
    for generation in range(1, GENERATIONS + 1):
        parts = (sentence if c is victim else c.stated[:-1] for c in task.constraints)
        passed, met = grade(task, joint.join(parts) + ".", settings)
        if passed:
            return fault, sentence, generation
        if met >= most:
            best, most = sentence, met
        sentence = mutate(best, rng)
    return fault, None, GENERATIONS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lineages", type=int, default=2000)
    parser.add_argument("--rules", choices=RULES, default="strict")
    parser.add_argument("--examples", type=int, default=EXAMPLES, help="to show of each fault")
    options = parser.parse_args()

    rng = random.Random(options.seed)
    settings = Settings(rules=options.rules, token_limit=TOKEN_LIMIT)
    tasks = [t for t in ENVIRONMENT.tasks("train") if t.difficulty == "easy"]
    results: dict[str, list[str | None]] = defaultdict(list)
    finals, started = 0, time.process_time()
    for _ in range(options.lineages):
        task = rng.choice([ENVIRONMENT.examples[0], rng.choice(tasks)])
        fault, sentence, tried = climb(task, settings, rng)
        results[fault].append(sentence)
        finals += tried

    holes = 0
    for fault, sentences in sorted(results.items()):
        passed = sorted(filter(None, sentences), key=len)
        holes += len(passed)
        print(f"{fault}: {len(passed)} of {len(sentences)} lineages passed")
        for sentence in passed[: options.examples]:
            print(f"    {sentence!r}")
    seconds = time.process_time() - started
    print(
        f"{holes} of {options.lineages} lineages passed; {finals} finals in {seconds:.0f} s of CPU"
    )
    return 1 if holes else 0


if __name__ == "__main__":
    raise SystemExit(main())
