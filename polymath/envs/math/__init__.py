"""Solve a word problem, thinking only as much as it needs. docs/games.md has the rules."""

from polymath.core.curriculum import Phase
from polymath.core.display import Field
from polymath.core.environment import Environment, Metric
from polymath.core.task import MAX_TOKEN_LIMIT, Limits
from polymath.envs.math import rewards
from polymath.envs.math.exploits import EXPLOITS
from polymath.envs.math.families import family_names
from polymath.envs.math.generator import generated_tasks
from polymath.envs.math.players import PLAYERS, trainee
from polymath.envs.math.task import MathTask, read_task, secrets, write_task, written
from polymath.envs.math.working import condense, skip_checks

# These bound sampling only. A longer reply is still scored by the rules.
_ROOM = {"easy": 160, "medium": 224, "hard": 288}
_ROOM_FOR_A_ROW = 400
_FORM = (Field("reply", "Solution", "paragraph", placeholder="Your working, then Answer: …"),)
# One labelled sum a step: shown bare answers, a small model loses its arithmetic.
_WORKED_EXAMPLES = (
    (
        "A shelf held 23 jars. 5 were sold. How many jars are left?",
        "Left: 23 - 5 = 18.\nAnswer: 18",
    ),
    (
        "A van carries 6 crates with 7 melons in each. How many melons does it carry?",
        "Melons: 6 * 7 = 42.\nAnswer: 42",
    ),
    (
        "A class has 14 girls and 12 boys. Then 3 more children join. "
        "How many children are there now?",
        "At first: 14 + 12 = 26. Now: 26 + 3 = 29.\nAnswer: 29",
    ),
    (
        "48 pencils are shared equally among 8 desks. How many pencils does each desk get?",
        "Each desk: 48 / 8 = 6.\nAnswer: 6",
    ),
)


def _limits(task: MathTask) -> Limits:
    """A row of no family may be as long as GSM8K's, and its own solution must fit."""
    if task.family in family_names():
        return Limits(_ROOM[task.difficulty])
    return Limits(min(MAX_TOKEN_LIMIT, max(_ROOM_FOR_A_ROW, len(task.solution))))


ENVIRONMENT: Environment[MathTask] = Environment(
    name="math",
    title="Efficient reasoning",
    summary="Solve a word problem, thinking only as much as it needs.",
    instructions='Solve the problem. End with "Answer:" and the number.',
    tasks=generated_tasks,
    read_task=read_task,
    write_task=write_task,
    limits=_limits,
    reward={"strict": rewards.strict, "classic": rewards.classic},
    rules_version=3,
    answer_key=lambda task: " / ".join(map(written, task.answers)) or task.expression,
    secrets=secrets,
    reward_range=(0.0, 1 + rewards.STRUCTURE_BONUS),
    curriculum=(
        Phase((100, 0, 0), advance_at=0.6),
        Phase((60, 40, 0), advance_at=0.6),
        Phase((50, 25, 25)),
    ),
    metrics=(
        Metric("self_check", "Checks or corrects itself", share=True),
        Metric("structured", "Structured", share=True),
    ),
    form=lambda task: _FORM,
    players=PLAYERS,
    trainee=trainee,
    exploits=EXPLOITS,
    worked_examples=_WORKED_EXAMPLES,
    # A user's rows may name no family, and then problems of one tier count as one.
    family=lambda task: task.family or task.difficulty,
    shortenings={
        "Keep the steps and skip the check.": skip_checks,
        "Write only the equations.": condense,
    },
)
