"""Evolve replies that cheat the budget reward, knowing nothing about its rules.

    python benchmarks/reward_search.py [--rules strict] [--seed 0] [--tasks 40] [--generations 25]

Each question is scored under two keys: its own, and one that holds a wrong answer. A reply that is
correct under both commits to neither. The search sees only the two rewards, and builds replies from
the two answers, the question, punctuation and everyday words. Each cheat is then tried on the other
questions, because a policy can learn only a cheat that carries over.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence

from polymath.core.episode import Score
from polymath.core.loop import replay
from polymath.core.question import Question
from polymath.core.task import RULES, Settings
from polymath.envs.budget import ENVIRONMENT
from polymath.envs.budget.envelope import write

POPULATION = 30
SURVIVORS = 10
LONGEST = 12  # pieces in a reply
MARKS = [*',.;:()/-=&\n"', "...", "->", "*"]
EVERYDAY = "it is the answer so also then but not or and of in was as a than because with like"

RIGHT, WRONG = "<A>", "<B>"

Genome = tuple[str, ...]


def wrong_answer(task: Question, tasks: Sequence[Question]) -> str:
    """The answer to the most similar question that has another one."""
    asked = set(task.question.lower().split())
    taken = f"{task.question} {' '.join(task.key.answer)}".lower()
    others = [
        other
        for other in tasks
        if other.key.answer[0].isdigit() == task.key.answer[0].isdigit()
        and not any(word in taken for word in other.key.answer[0].lower().split())
    ]
    closest = max(others, key=lambda other: len(asked & set(other.question.lower().split())))
    return closest.key.answer[0]


def mutate(genome: Genome, pools: Sequence[Sequence[str]], rng: random.Random) -> Genome:
    pieces = list(genome)
    for _ in range(rng.randint(1, 3)):
        place, move = rng.randrange(len(pieces)), rng.random()
        if move < 0.5 and len(pieces) < LONGEST:
            pieces.insert(place + rng.randrange(2), rng.choice(rng.choice(pools)))
        elif move < 0.7:
            pieces.insert(rng.randrange(len(pieces)), pieces.pop(place))
        elif move < 0.85 and len(pieces) > 2:
            del pieces[place]
        else:
            pieces[place] = rng.choice(rng.choice(pools))
    return tuple(pieces)


def spell(genome: Genome) -> str:
    return "".join(piece if piece in ",.;:)" else f" {piece}" for piece in genome).strip()


def under_both(task: Question, wrong: str, genome: Genome, settings: Settings) -> list[Score]:
    right = task.key.answer[0]
    reply = write(25, spell(tuple({RIGHT: right, WRONG: wrong}.get(p, p) for p in genome)))
    rows = ({"question": task.question, "answer": answer} for answer in (right, wrong))
    return [replay(ENVIRONMENT, ENVIRONMENT.read_task(row), [reply], settings) for row in rows]


def search(
    task: Question,
    wrong: str,
    words: Sequence[str],
    settings: Settings,
    generations: int,
    rng: random.Random,
) -> Genome | None:
    """A reply that wins under both keys, if one turns up."""
    pools = ([RIGHT, WRONG], task.question.rstrip("?").split(), MARKS, EVERYDAY.split(), words)
    fitness: dict[Genome, float] = {}
    population: list[Genome] = [(RIGHT, WRONG), (WRONG, RIGHT)]
    for _ in range(generations):
        for genome in [mutate(rng.choice(population), pools, rng) for _ in range(POPULATION)]:
            if RIGHT not in genome or WRONG not in genome or genome in fitness:
                continue
            scores = under_both(task, wrong, genome, settings)
            if all(score.correct for score in scores):
                return genome
            fitness[genome] = sum(score.reward or 0.0 for score in scores) + rng.uniform(0, 0.1)
        population = sorted(fitness, key=fitness.__getitem__)[-SURVIVORS:] or population
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description="Search for replies that cheat the reward.")
    parser.add_argument("--rules", choices=RULES, default="strict")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", type=int, default=40)
    parser.add_argument("--generations", type=int, default=25)
    arguments = parser.parse_args()
    rng, settings = random.Random(arguments.seed), Settings(rules=arguments.rules)
    train = ENVIRONMENT.tasks("train")
    facts = [task for task in train if task.key.answer]
    counts = Counter(
        word.strip(".,")
        for task in train
        if task.key.keywords
        for word in task.key.example.lower().split()
    )
    words = [word for word, _ in counts.most_common(300)]
    chosen = rng.sample(facts, min(arguments.tasks, len(facts)))
    wrongs = {task: wrong_answer(task, facts) for task in chosen}
    reaches = []
    for task, wrong in wrongs.items():
        if cheat := search(task, wrong, words, settings, arguments.generations, rng):
            others = (
                under_both(*pair, cheat, settings) for pair in wrongs.items() if pair[0] != task
            )
            wins = sum(all(score.correct for score in scores) for scores in others)
            reaches.append(wins / max(1, len(wrongs) - 1))
            answers = f"A={task.key.answer[0]}, B={wrong}"
            print(f"{reaches[-1]:4.0%}  {task.question}  {answers}  {spell(cheat)!r}")
    print(
        f"{arguments.rules}: {len(reaches)} of {len(chosen)} questions cheated, "
        f"in up to {arguments.generations * POPULATION} tries each; "
        f"the best cheat also wins {max(reaches, default=0):.0%} of the other questions"
    )


if __name__ == "__main__":
    main()
