"""The edit writer, which is the job's learner: its warm-up, its edits, and the outer loop."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.core.task import Task
from polymath.engine.chat import Transcript
from polymath.grading.judge import KeywordJudge
from polymath.runs.storage import Row
from polymath.training.job import Job
from polymath.training.seal.edits import Edit, conversation, request

_COOLER = 0.7  # than the run's temperature, at which most edits miscopy a number
_OUTER_STEPS = 2
_OUTER_EDITS = 3  # the latest kept ones, which bounds the time of a round


def by_family(job: Job, tasks: Sequence[Task]) -> dict[str, list[Task]]:
    families = defaultdict(list)
    for task in tasks:
        families[job.env.family(task)].append(task)
    return dict(sorted(families.items()))


def edit_demonstrations(job: Job) -> list[Transcript]:
    """Scripted edits of gold solutions, in each of the environment's styles by turns."""
    job.note("The edit writer was warmed up on scripted edits of gold solutions, for the format.")
    config, rng = job.config, random.Random(f"{job.config.seed}/edit demonstrations")
    families = list(by_family(job, job.plan.train).values())
    styles = list(job.env.shortenings.items())
    offline = replace(job.settings, judge=KeywordJudge())
    examples = []
    for number in range(config.warmup_steps * config.warmup_batch):
        family, (rule, shorten) = rng.choice(families), styles[number % len(styles)]
        tasks = rng.sample(family, min(len(family), config.edit_examples))
        scores = play([Episode(job.env, task, offline) for task in tasks], scripted(job.env))
        solved = [(task, score.turns[0].reply) for task, score in zip(tasks, scores, strict=True)]
        edit = Edit(rule, {place: shorten(*pair) for place, pair in enumerate(solved)})
        asked = request([(task.question, reply) for task, reply in solved])
        examples.append(job.model.base.chat.encode(conversation(asked, edit.text)))
    return examples


def write_edits(job: Job, asked: str | Sequence[str], step: int) -> list[str]:
    """One edit for each request, or all of a round's edits for one."""
    chat, config = job.model.base.chat, job.config
    requests = [asked] * config.edits if isinstance(asked, str) else asked
    prompts = [chat.encode(conversation(text)).ids for text in requests]
    sampler = job.model.sampler(_COOLER * config.temperature, f"{config.seed}/edits/{step}")
    # An edit that is longer than its request could shorten nothing.
    samples = sampler.sample(prompts, [*map(job.settings.counter.count, requests)])
    return [chat.decode(sample.ids) for sample in samples]


def reinforce(job: Job, kept: Sequence[Row]) -> float:
    """ReST-EM's step: fine-tune the writer on the edits that were kept. Returns the last loss."""
    chat, writer = job.model.base.chat, job.learner
    latest = kept[-_OUTER_EDITS:]
    examples = [chat.encode(conversation(row["request"], row["applied"])) for row in latest]
    writer.set_learning_rate(job.config.learning_rate)
    for _ in range(_OUTER_STEPS):
        loss = writer.imitate(examples, job.config.token_budget)
        writer.optimiser.step()
    return loss
