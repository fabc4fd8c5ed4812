"""A control for SEAL: sample groups as GRPO does, and imitate each one's shortest correct reply."""

from polymath.core.curriculum import TaskPool
from polymath.runs.recipe import Shortest
from polymath.training import step_log
from polymath.training.grpo import sample_groups
from polymath.training.job import Job
from polymath.training.step_log import Rollout
from polymath.training.validation import validate_if_due


def train_on_shortest(job: Job, stage: Shortest) -> None:
    pool, learner = TaskPool(job.plan.train), job.learner
    learner.set_learning_rate(stage.learning_rate)
    validate_if_due(job)
    while job.steps_left:
        job.announce("Fine-tuning on the shortest correct samples")
        rollout = sample_groups(job, stage, pool)
        chosen = _shortest_correct(rollout, stage.group_size)
        examples = [job.model.base.chat.transcript(rollout.episodes[row]) for row in chosen]
        loss = learner.imitate(examples, job.config.token_budget, shared=True)
        job.begin_update()
        learner.optimiser.step()
        step_log.finish(job, stage, rollout, dict.fromkeys(chosen, 1.0), loss)
        validate_if_due(job)


def _shortest_correct(rollout: Rollout, group_size: int) -> list[int]:
    scores, chosen = rollout.scores, []
    for start in range(0, len(scores), group_size):
        group = range(start, start + group_size)
        if right := [row for row in group if scores[row].correct and not scores[row].cut_short]:
            chosen.append(min(right, key=lambda row: scores[row].tokens))
    return chosen
