"""What the warm-up imitates: the model's own right replies, the reference answers, or a novice."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from polymath.core.classes import answer_classes
from polymath.core.environment import Environment
from polymath.core.episode import Episode, Message
from polymath.core.loop import ScriptedPolicy, play, replayed
from polymath.core.task import MAX_TOKEN_LIMIT, Task
from polymath.engine.chat import Transcript
from polymath.errors import InputError, ScoringError
from polymath.grading.judge import KeywordJudge
from polymath.results.evaluation import batch_size, begin_batch, reformatted
from polymath.results.prompts import prompted
from polymath.runs.storage import Row, write_lines
from polymath.training.job import Job
from polymath.training.working import cut_down, worked

SAMPLES = 4  # for each task
SAMPLING_TEMPERATURE = 0.7
_MOST_REPEATS = 3  # of an example in a rare class
# With fewer correct answers of its own than this, the model is shown gold ones for the rest.
_FEWEST_OWN_ANSWERS = 8
_BE_WORDY = "Answer the question, then explain your answer in detail."
_SENTENCE_END = re.compile(r"(?:(?<=\w\w[.!])|(?<=\.[\"”]))(?=\s)")


def demonstrations(job: Job, path: Path | None = None) -> list[Transcript]:
    """The model's own correct answers where it can give any, since bare gold ones cost accuracy.

    `path` is where they are kept, if not in the run's usual file.
    """
    if job.config.warmup.source == "protocol":
        return _novice(job) if job.env.novice else _wordy(job)
    if job.config.warmup.source == "drills":
        return _drills(job)
    config = job.config
    classes = answer_classes(job.env, job.plan.train) if job.plan.opened.file else {}
    tasks = job.plan.train[: config.warmup.demonstrated]
    shown = {None, *(classes.get(task.id) for task in tasks)}
    tasks += {classes[t.id]: t for t in job.plan.train if classes.get(t.id) not in shown}.values()
    source = _source(job, tasks)
    job.announce(
        "Playing the reference answers"
        if source in (_gold, _worked)
        else "Collecting the model's own right replies"
    )
    rows = job.collect(path or job.run.demonstrations_file, tasks, lambda rest: source(job, rest))
    if source not in (_gold, _worked) and job.env.has_gold:
        rows = _filled_in(job, tasks, rows, classes)
    offline = job.offline(job.settings)
    sizes = Counter(classes.values())
    env, right = job.env, [pair for pair in zip(tasks, rows, strict=True) if pair[1]["correct"]]
    episodes = [replayed(env, task, row["replies"], offline) for task, row in right]
    if env.fit_format and episodes and not env.thinking:  # it would drop the thinking
        env = env.fit_format(env, episodes)
        episodes = [reformatted(episode, env) for episode in episodes]
    examples = []
    for episode in episodes:
        label = classes.get(episode.task.id)
        rarity = 1 if label is None else round(max(sizes.values()) / sizes[label])
        examples += [job.model.base.chat.transcript(episode)] * min(_MOST_REPEATS, rarity)
    if not examples and not job.env.has_gold:
        job.note("No sampled reply ended within the token limit, so there was no warm-up.")
        job.replan(warmup_steps=0, warmup_epochs=None)
    elif not examples:
        raise InputError(
            "No correct reply fits the token limit, so there is nothing to warm up on. "
            "Start a run with a higher token limit."
        )
    return examples + _reply_starts(job, env, tasks)


def _novice(job: Job) -> list[Transcript]:
    """Every episode of the novice, right or wrong. It reads the real limit and is never cut off."""
    assert job.env.novice is not None
    tasks = job.plan.train[: job.config.warmup.demonstrated]
    player = ScriptedPolicy("novice", job.env.novice, random.Random(f"{job.config.seed}/novice"))
    uncut = replace(job.settings, rules="strict", judge=KeywordJudge(), token_limit=MAX_TOKEN_LIMIT)
    episodes = [Episode(job.env, task, uncut) for task in tasks]
    for episode in episodes:
        with Episode(job.env, episode.task, job.settings) as limited:
            episode.messages = limited.messages
    play(episodes, player)
    write_lines(job.run.demonstrations_file, (_demonstration(one, "novice") for one in episodes))
    return [job.model.base.chat.transcript(episode) for episode in episodes]


def _wordy(job: Job) -> list[Transcript]:
    """The model's own long replies, right or wrong, put into the format. Many pass the limit."""
    job.announce("Collecting the model's own replies")
    tasks, offline = job.plan.train[: job.config.warmup.demonstrated], job.offline(job.settings)
    rows = job.collect(
        job.run.demonstrations_file, tasks, lambda rest: _own_answers(job, rest, wordy=True)
    )
    return [
        job.model.base.chat.transcript(replayed(job.env, task, row["replies"], offline))
        for task, row in zip(tasks, rows, strict=True)
    ]


def _drills(job: Job) -> list[Transcript]:
    assert job.env.drill is not None
    rng = random.Random(f"{job.config.seed}/drills")
    episodes = job.gold_play([job.env.drill(rng) for _ in range(job.config.warmup.demonstrated)])
    write_lines(job.run.demonstrations_file, (_demonstration(one, "gold") for one in episodes))
    return [job.model.base.chat.transcript(one) for one in episodes if one.score().correct]


def _source(
    job: Job, tasks: Sequence[Task]
) -> Callable[[Job, Sequence[Task]], Iterator[list[Row]]]:
    if job.config.warmup.source != "usual":
        return {"sampled": _sampled, "working": _worked}.get(job.config.warmup.source, _gold)
    if job.env.plain_instructions is not None:
        return _own_answers
    # Bare answers to problems that need working would cost a small model its arithmetic.
    return _sampled if _lacks_working(job, tasks) else _gold


def _lacks_working(job: Job, tasks: Sequence[Task]) -> bool:
    if not (job.config.problem.tasks and job.env.shortenings):
        return False
    return all("\n" not in episode.turns[0].reply for episode in job.gold_play(tasks))


def _filled_in(
    job: Job, tasks: Sequence[Task], rows: Sequence[Row], classes: Mapping[str, str]
) -> list[Row]:
    """A model that is taught only its own right replies forgets each answer that it never gives."""
    too_few = sum(row["correct"] for row in rows) < min(_FEWEST_OWN_ANSWERS, len(rows))
    if too_few:
        job.note(
            "The model gave too few correct answers of its own, so reference answers were added."
        )
    pairs = list(zip(tasks, rows, strict=True))
    missed = [task for task, row in pairs if not row["correct"] and (too_few or task.id in classes)]
    gold = {row["task"]: row for batch in _gold(job, missed) for row in batch}
    return [gold.get(task.id, row) for task, row in pairs]


def _sampled(job: Job, tasks: Sequence[Task]) -> Iterator[list[Row]]:
    """The best paid right one of several replies, sampled after brief examples."""
    settings = prompted(job.env, "examples", job.offline(job.training_settings))
    batch = batch_size(job.policy(), job.env) // 2
    for start in range(0, len(tasks), batch):
        some = tasks[start : start + batch]
        groups = [[Episode(job.env, task, settings) for _ in range(SAMPLES)] for task in some]
        policy = job.team_policy(SAMPLING_TEMPERATURE, f"demonstrations/{some[0].id}")
        scores = play([episode for group in groups for episode in group], policy)
        if len(some) > 1 and all(score.outcome == "error" for score in scores):
            raise ScoringError(
                f"Scoring kept failing in the warm-up, so the run stopped. {scores[0].why} "
                f"{job.way_on}"
            )
        if job.config.planned:
            groups = [[*map(cut_down, group)] for group in groups]
        ranked = (sorted(group, key=_rank) for group in groups)
        tries = ([_demonstration(episode, "own") for episode in group] for group in ranked)
        yield [max(rows, key=lambda row: row["correct"]) for rows in tries]


def _rank(episode: Episode[Task]) -> tuple[float, int]:
    score = episode.score()
    return math.inf if score.reward is None else -score.reward, score.tokens


def _reply_starts(job: Job, env: Environment[Task], tasks: Sequence[Task]) -> list[Transcript]:
    if env.reply_start is None or env.thinking:  # they would teach it to skip thinking
        return []
    starts = []
    for task in tasks:
        with Episode(job.env, task, job.settings) as episode:
            messages = [*episode.messages, Message("assistant", env.reply_start(task))]
            starts.append(job.model.base.chat.begun(messages, episode.thinking))
    return starts


def _gold(job: Job, tasks: Sequence[Task]) -> Iterator[list[Row]]:
    yield [_demonstration(episode, "gold") for episode in job.gold_play(tasks)]


def _worked(job: Job, tasks: Sequence[Task]) -> Iterator[list[Row]]:
    settings = job.offline(job.settings)
    yield [_demonstration(worked(job.env, one, settings), "gold") for one in job.gold_play(tasks)]


def _own_answers(job: Job, tasks: Sequence[Task], wordy: bool = False) -> Iterator[list[Row]]:
    policy = job.team_policy()  # the adapter is still zero, so this is the base model
    asked = _BE_WORDY if wordy else job.env.plain_instructions
    plain = replace(job.settings, judge=KeywordJudge(), instructions=asked)
    batch = batch_size(policy, job.env)
    for start in range(0, len(tasks), batch):
        episodes = [Episode(job.env, task, plain) for task in tasks[start : start + batch]]
        begin_batch(policy)
        play(episodes, policy)
        kept = map(_whole_sentences if wordy else _first_correct_start, episodes)
        yield [_demonstration(episode, "own") for episode in kept]


def _whole_sentences(played: Episode[Task]) -> Episode[Task]:
    text = played.turns[0].reply
    ends = [end.start() for end in _SENTENCE_END.finditer(text)]
    if ends and played.score().cut_short:
        text = text[: ends[-1]]
    return reformatted(replayed(played.env, played.task, [text], played.settings))


def _first_correct_start(played: Episode[Task]) -> Episode[Task]:
    """The fewest whole sentences of a reply that are right. A small model rambles on after them."""
    env, text = played.env, played.turns[0].reply
    for end in _SENTENCE_END.finditer(text):
        start = reformatted(replayed(env, played.task, [text[: end.start()]], played.settings))
        if start.score().correct:
            return start
    return reformatted(played)


def _demonstration(episode: Episode[Task], source: str) -> Row:
    score = episode.score()
    return {
        "task": episode.task.id,
        "source": source,
        "replies": [turn.reply for turn in episode.turns],
        "correct": score.outcome in ("correct", "scored") and not score.cut_short,
    }
