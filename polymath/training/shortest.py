"""A control for SEAL: sample groups as GRPO does, and imitate each one's shortest correct reply."""

from polymath.core.curriculum import TaskPool
from polymath.training.job import Job
from polymath.training.rollouts import Rollout, finish_step, sample_groups
from polymath.training.validation import validate_if_due


def train_on_shortest(job: Job) -> None:
    pool, learner = TaskPool(job.plan.train), job.learner
    learner.set_learning_rate(job.config.learning_rate)
    validate_if_due(job)
    while job.place.steps < job.config.steps:
        job.run.update(activity="Fine-tuning on the shortest correct samples")
        rollout = sample_groups(job, pool)
        chosen = _shortest_correct(rollout, job.config.group_size)
        examples = [job.model.base.chat.transcript(rollout.episodes[row]) for row in chosen]
        loss = learner.imitate(examples, job.config.token_budget, shared=True)
        job.begin_update()
        learner.optimiser.step()
        finish_step(job, rollout, [float(r in chosen) for r in range(len(rollout.scores))], loss)
        validate_if_due(job)


def _shortest_correct(rollout: Rollout, group_size: int) -> list[int]:
    scores, chosen = rollout.scores, []
    for start in range(0, len(scores), group_size):
        group = range(start, start + group_size)
        if right := [row for row in group if scores[row].correct and not scores[row].cut_short]:
            chosen.append(min(right, key=lambda row: scores[row].tokens))
    return chosen
