"""Declare a token budget, then answer a question within it. docs/games.md has the rules."""

from polymath.core.curriculum import FOUR_PHASES
from polymath.core.display import Field
from polymath.core.environment import Environment, Metric
from polymath.core.question import Question, read_task, write_task
from polymath.core.task import MAX_TOKEN_LIMIT, Limits
from polymath.envs.budget import envelope, rules
from polymath.envs.budget.exploits import EXPLOITS
from polymath.envs.budget.forecast import with_own_budgets
from polymath.envs.budget.plain import without_tags
from polymath.envs.budget.players import PLAYERS, trainee
from polymath.envs.budget.reward import REWARDS
from polymath.envs.budget.strict import PARTIAL_CEILING
from polymath.envs.budget.task import bank_tasks, secrets

# These bound sampling only. A longer reply is still scored by the rules.
_ROOM = {"easy": 64, "medium": 128, "hard": 200}
_FORM = (
    Field(
        "budget", "Budget, in tokens", default="20", placeholder="1 to 200; the tags cost about 13"
    ),
    Field("answer", "Answer", "paragraph", placeholder="A short answer"),
)


def _limits(task: Question) -> Limits:
    """An answer that must be written out whole gets room for a token a character."""
    room = _ROOM[task.difficulty]
    if task.key.kind.is_whole:
        room = min(MAX_TOKEN_LIMIT, room + len(task.key.answer[0]))
    return Limits(room)


ENVIRONMENT: Environment[Question] = Environment(
    name="budget",
    title="Token budget",
    summary="Declare how many tokens you need, then answer correctly in as few as you can.",
    instructions=(
        "Answer briefly. Reply as <budget>N</budget><answer>text</answer>, "
        "where N is how many tokens your reply takes."
    ),
    plain_instructions="Answer the question briefly.",
    tasks=bank_tasks,
    read_task=read_task,
    write_task=write_task,
    takes_choices=True,
    limits=_limits,
    reward={name: reward.tagged for name, reward in REWARDS.items()},
    rules_version=3,
    secrets=secrets,
    reward_range=(rules.CLIFF_REWARD, 1.0),
    weights=rules.WEIGHTS,
    max_partial_reward=PARTIAL_CEILING,
    curriculum=FOUR_PHASES,
    metrics=(
        Metric("answer_tokens", "Answer tokens"),
        Metric("declared_budget", "Declared budget", predicts_length=True),
        Metric("within_budget", "Within budget", share=True),
    ),
    form=lambda task: _FORM,
    compose=lambda values: envelope.write(
        values.get("budget", "").strip(), values.get("answer", "")
    ),
    reformat=lambda episode, text: envelope.with_usual_budget(
        envelope.unwrap(text), episode.task.difficulty, episode.settings.counter
    ),
    reply_start=lambda task: envelope.declaration(task.difficulty),
    fit_format=with_own_budgets,
    plain=without_tags,
    players=PLAYERS,
    trainee=trainee,
    exploits=EXPLOITS,
    write_reply=lambda answer, settings: envelope.fit(answer, settings.counter),
)
