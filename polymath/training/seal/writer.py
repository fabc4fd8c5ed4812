"""The edit writer, which is the job's learner: its warm-up, its edits, and the outer loop."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from polymath.core.task import Task
from polymath.engine.chat import Transcript
from polymath.results.evaluation import evaluate
from polymath.runs.recipe import Seal
from polymath.runs.storage import Row
from polymath.training.job import Job
from polymath.training.seal.edits import OPENING, Edit, conversation, request

_COOLER = 0.7  # than the run's temperature, at which most edits miscopy a number
_OUTER_STEPS = 2
_OUTER_EDITS = 3  # the latest kept ones, which bounds the time of a round
_OWN_SOLUTIONS = 96

Solved = list[tuple[Task, str]]


def by_family(job: Job, tasks: Sequence[Task]) -> dict[str, list[Task]]:
    families = defaultdict(list)
    for task in tasks:
        families[job.env.family(task)].append(task)
    return dict(sorted(families.items()))


def edit_demonstrations(job: Job) -> list[Transcript]:
    """Scripted edits, in each style that shortens anything, by turns."""
    config, rng = job.config, random.Random(f"{job.config.seed}/edit demonstrations")
    tasks, own, stage = job.plan.train, {}, config.stage
    assert isinstance(stage, Seal)
    if not (rules := _rules_that_shorten(job, _gold(job, tasks[:_OWN_SOLUTIONS]))):
        own = _own_solutions(job, tasks := tasks[:_OWN_SOLUTIONS])
        rules = _rules_that_shorten(job, [(task, own[task.id]) for task in tasks])
    source = "phase 1's solutions" if own else "gold solutions"
    job.note(f"The edit writer was warmed up on scripted edits of {source}, for the format.")
    families, rules = list(by_family(job, tasks).values()), rules or [*job.env.shortenings]
    examples = []
    for number in range(config.warmup.steps * config.warmup.batch):
        family, rule = rng.choice(families), rules[number % len(rules)]
        # A round that solves few problems shows fewer, and an unseen number breaks the format.
        shown = rng.sample(family, rng.randint(1, min(len(family), stage.edit_examples)))
        solved = [(task, own[task.id]) for task in shown] if own else _gold(job, shown)
        shorten = job.env.shortenings[rule]
        edit = Edit(rule, {place: shorten(*pair) for place, pair in enumerate(solved)})
        asked = request([(task.question, reply) for task, reply in solved])
        examples.append(job.model.base.chat.encode(conversation(asked, edit.text)))
    return examples


def _gold(job: Job, tasks: Sequence[Task]) -> Solved:
    return [(episode.task, episode.turns[0].reply) for episode in job.gold_play(tasks)]


def _own_solutions(job: Job, tasks: Sequence[Task]) -> dict[str, str]:
    """For a file of bare answers. A wrong solution shows how to shorten as well as a right one."""
    job.announce("Collecting phase 1's solutions")
    offline = job.offline(job.settings)
    policy = job.team_policy()  # the writer is still phase 1's model
    solve = partial(evaluate, job.env, policy, settings=offline)
    rows = job.collect(job.run.demonstrations_file, tasks, solve)
    return {task.id: row["replies"][0] for task, row in zip(tasks, rows, strict=True)}


def _rules_that_shorten(job: Job, solved: Solved) -> list[str]:
    return [
        rule
        for rule, shorten in job.env.shortenings.items()
        if any(len(shorten(task, reply)) < len(reply) for task, reply in solved)
    ]


def write_edits(job: Job, requests: Sequence[str], step: int) -> list[str]:
    """Each is begun for the writer, which may otherwise skip the opening."""
    chat, config = job.model.base.chat, job.config
    prompts = [chat.begun(conversation(text, OPENING)).ids for text in requests]
    sampler = job.model.sampler(_COOLER * config.stage.temperature, f"{config.seed}/edits/{step}")
    # An edit that is longer than its request could shorten nothing.
    samples = sampler.sample(prompts, [*map(job.settings.counter.count, requests)])
    return [OPENING + chat.decode(sample.ids) for sample in samples]


def reinforce(job: Job, kept: Sequence[Row]) -> float:
    """ReST-EM's step: fine-tune the writer on the edits that were kept. Returns the last loss."""
    chat, writer = job.model.base.chat, job.learner
    latest = kept[-_OUTER_EDITS:]
    examples = [chat.encode(conversation(row["request"], row["applied"])) for row in latest]
    writer.set_learning_rate(job.config.stage.learning_rate)
    for _ in range(_OUTER_STEPS):
        loss = writer.imitate(examples, job.config.token_budget, shared=True)
        writer.optimiser.step()
    return loss
