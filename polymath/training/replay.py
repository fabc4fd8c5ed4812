"""One held-out task, played greedily after each step, so that a person can watch it change."""

from dataclasses import replace

from polymath.core.episode import Episode, Score
from polymath.core.loop import play, replay
from polymath.core.task import DIFFICULTIES, Task
from polymath.grading.judge import KeywordJudge
from polymath.results.records import to_record
from polymath.runs.storage import Row, append_line
from polymath.training.job import Job


def replay_task(job: Job) -> Task:
    """The first of the easiest, which is the quickest to play and to read."""
    return min(job.plan.validation, key=lambda task: DIFFICULTIES.index(task.difficulty))


def replay_if_due(job: Job) -> None:
    every, step = job.config.evaluation.replay_every, job.state.steps
    if not every or job.replayed == step or (step % every and step != job.config.stage.steps):
        return
    episode, policy = Episode(job.env, replay_task(job), job.training_settings), job.policy()
    play([episode], policy)
    record = to_record(episode, policy.name)
    if job.config.problem.rules != "strict":
        strict = under_strict_rules(episode)
        record["strict"] = {"outcome": strict.outcome, "why": strict.why}
    keep_replay(job, step, record)


def keep_replay(job: Job, step: int, record: Row) -> None:
    if job.config.evaluation.replay_every:
        append_line(job.run.replay_file, {"step": step, **record})
    job.replayed = step


def under_strict_rules(episode: Episode[Task]) -> Score:
    settings = replace(episode.settings, rules="strict", judge=KeywordJudge())
    return replay(episode.env, episode.task, (turn.reply for turn in episode.turns), settings)
