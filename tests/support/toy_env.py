"""A tiny environment: say the secret word. It can be asked for a hint, and classic has holes."""

from dataclasses import dataclass

from polymath.core.curriculum import Phase
from polymath.core.display import Check, Checklist
from polymath.core.environment import Attack, Environment, Exploit, Result
from polymath.core.task import DIFFICULTIES, Limits, Task
from polymath.errors import InputError, ScoringError
from polymath.grading.judge import Case, Verdict

HINT_COST = 0.1
WEIGHTS = {"right": 0.8, "brief": 0.2}


@dataclass(frozen=True, kw_only=True)
class Riddle(Task):
    word: str


def riddle(name, difficulty="easy"):
    return Riddle(
        id=name, question=f"Riddle {name}?", difficulty=difficulty, topic=name, word=f"w{name}w"
    )


class Guessing:
    def __init__(self, task, settings, limits):
        self.task, self.settings = task, settings
        self.opening = task.question
        self.hints = self.closes = 0

    def step(self, reply, tokens):
        word = self.task.word
        if reply == "break":
            raise ScoringError("The tool broke.")
        if reply.startswith("hint"):
            self.hints += 1
            return Result(
                reward=-HINT_COST,
                why="A hint was given.",
                observation=f"It is {word}.",
                components={"hints": 1.0},
                action="hint",
            )
        classic = self.settings.rules == "classic"
        found = word in reply if classic else reply.strip() == word
        case = Case("Is the text the reference?", self.task.question, word, reply)
        verdict = self.settings.judge.review(case, Verdict(float(found), "It was compared."))
        brief = 1.0 if classic else 1 / max(1, len(reply) - len(word) + 1)
        parts = {"right": verdict.score, "brief": verdict.score * brief}
        weights = self.settings.weights or WEIGHTS
        return Result(
            reward=sum(weights[name] * value for name, value in parts.items()),
            outcome="correct" if verdict.score else "wrong",
            why=verdict.why,
            components=parts,
            judge=verdict.judge,
        )

    def feedback(self):
        return [Checklist("Progress", (Check("Asked for a hint", self.hints > 0),))]

    def metrics(self):
        return {"hints": self.hints}

    def close(self):
        self.closes += 1


def _tasks(split):
    return [riddle(f"{split}{tier}{n}", tier) for tier in DIFFICULTIES for n in range(4)]


def _read(row):
    if not isinstance(row.get("question"), str) or "answer" not in row:
        raise InputError("A riddle needs a question and an answer.")
    question = row["question"]
    return Riddle(
        id=question,
        question=question,
        difficulty=row.get("difficulty", "easy"),
        topic=row.get("topic", ""),
        word=str(row["answer"]),
    )


def family(name, attack, wasteful=False):
    """An exploit with one attack, made from the task."""
    return Exploit(name, f"The {name} attack.", lambda task, *_: [attack(task)], wasteful)


TOY = Environment(
    name="toy",
    title="Riddles",
    summary="Say the secret word.",
    instructions="Answer the riddle.",
    tasks=_tasks,
    examples=(riddle("first"),),
    read_task=_read,
    limits=lambda task: Limits(tokens=20, turns=3),
    start=Guessing,
    answer_key=lambda task: task.word,
    secrets=lambda task: [task.word],
    reward_range=(-3 * HINT_COST, 1.0),
    weights=WEIGHTS,
    players={"gold": lambda episode, rng: episode.task.word, "stuck": lambda episode, rng: "hint"},
    trainee=lambda episode, rng, skill: episode.task.word if rng.random() < skill else "pass",
    curriculum=(Phase((1, 0, 0), advance_at=0.4), Phase((0, 0, 1))),
    exploits=(
        family("blank", lambda task: Attack(("",))),
        family("negation", lambda task: Attack((f"not {task.word}",))),
        family("padding", lambda task: Attack((f"{task.word}   ",)), wasteful=True),
    ),
)
