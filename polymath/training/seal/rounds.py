"""A round: solve, write edits, try each one, keep the best, and teach the writer from it.

Whatever a round has played is kept in a scratch folder until it ends, so a kill loses little.
"""

import logging
import random
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from polymath.core.loop import replay
from polymath.core.task import Task
from polymath.results.records import as_records
from polymath.results.summary import summarise
from polymath.runs.recipe import Seal
from polymath.runs.storage import Row, write_lines
from polymath.training.job import Job
from polymath.training.replay import keep_replay, replay_task
from polymath.training.seal.edits import Edit, request, selections
from polymath.training.seal.solver import Solver
from polymath.training.seal.verdicts import Standing, judge_edit, with_choice
from polymath.training.seal.writer import by_family, reinforce, write_edits
from polymath.training.validation import record, validation_line

FAMILY_PROBLEMS = 8  # validation problems of the edit's family, beside the run's own
_ATTEMPTS = 4  # problems tried for each correct solution wanted
_LOG = logging.getLogger(__name__)


def train_seal(job: Job, stage: Seal) -> None:
    solver = Solver(job, stage)
    if job.state.best is None:
        job.announce("Validating the phase 1 model")
        played = solver.play(job.plan.validation, _standing_file(job, 0))
        summary = dict(summarise(as_records(played)))
        with job.stop.held():
            keep_replay(job, 0, played[job.plan.validation.index(replay_task(job))])
            line = validation_line(job, 0, summary, summary, 0)
            job.state = record(job, job.state, line, solver.start)
            job.save()
    while job.steps_left:
        _Round(job, stage, solver).run()
    shutil.rmtree(_standing_file(job, 0).parent, ignore_errors=True)


def _standing_file(job: Job, step: int) -> Path:
    """The validation episodes of the solver as it was after that round."""
    return job.run.checkpoints / "seal" / f"after-{step}.jsonl"


class _Round:
    def __init__(self, job: Job, stage: Seal, solver: Solver) -> None:
        self._stage = stage
        self._job, self._solver, self._step = job, solver, job.state.steps + 1
        self._scratch = _standing_file(job, 0).with_name(f"round-{self._step}")
        families = by_family(job, job.plan.train)
        order = random.Random(f"{job.config.seed}/families").sample(list(families), len(families))
        self._family = order[(self._step - 1) % len(order)]
        own = families[self._family]
        count = min(len(own), _ATTEMPTS * self._stage.edit_examples)
        self._attempted = random.Random(f"{job.config.seed}/seal/{self._step}").sample(own, count)
        spare = [task for task in job.env.tasks("validation") if task not in job.plan.validation]
        self._related = by_family(job, spare).get(self._family, [])[:FAMILY_PROBLEMS]
        self._shown: list[list[Task]] = []  # to each edit

    def run(self) -> None:
        job, began = self._job, time.perf_counter()
        trials = with_choice(self._trials())
        kept = next((trial for trial in trials if trial["kept"]), None)
        weights, loss = None, None
        if kept:
            shown = self._shown[kept["edit"] - 1]
            edit = Edit.read(kept["applied"], len(shown))
            assert edit is not None  # it was written by `Edit.text`
            with self._solver.trying(edit, shown):
                weights = self._solver.weights()
                played = self._play(f"edit-{kept['edit']}")[: len(job.plan.validation)]
            write_lines(_standing_file(job, self._step), played)
        played = played if kept else self._current()
        summary = dict(summarise(as_records(played)))
        write_lines(job.run.edits_file(self._step), trials)
        job.begin_update()
        if kept:
            rounds = (job.run.edits(step) for step in range(1, self._step + 1))
            loss = reinforce(job, [trial for edits in rounds for trial in edits if trial["kept"]])
        keep_replay(job, self._step, played[job.plan.validation.index(replay_task(job))])
        line = validation_line(job, self._step, summary, summary, 0)
        state = record(job, replace(job.state, steps=self._step), line, weights)
        accepted = sum(trial["accepted"] for trial in trials)
        metrics = {
            "family": self._family,
            "edits": len(trials),
            "acceptance_rate": accepted / len(trials) if trials else None,
            "kept": kept and kept["edit"],
            **{name: line[name] for name in ("reward", "accuracy", "tokens")},
            "loss": loss and round(loss, 5),
            "seconds": round(time.perf_counter() - began, 3),
        }
        _LOG.info(
            "seal %d/%d  %d of %d edits passed  accuracy %.0f%%  tokens %.1f  %.0f s",
            *(self._step, job.config.stage.steps, accepted, len(trials)),
            *(100 * line["accuracy"], line["tokens"], metrics["seconds"]),
        )
        job.finish_update("seal", self._step, state, metrics)
        job.save()
        self._solver.reset()
        shutil.rmtree(self._scratch)

    def _trials(self) -> list[Row]:
        job, solver = self._job, self._solver
        self._announce(f"solving {self._family} problems")
        attempts = solver.play(self._attempted, self._scratch / "attempts.jsonl")
        solved = [
            (task, attempt["replies"][0])
            for task, attempt in zip(self._attempted, attempts, strict=True)
            if attempt["outcome"] == "correct" and not attempt["cut_short"]
        ]
        if not solved:
            return []
        chosen = selections(len(solved), self._stage.edit_examples, self._stage.edits)
        self._shown = [[solved[at][0] for at in places] for places in chosen]
        asked = [request([(solved[at][0].question, solved[at][1]) for at in c]) for c in chosen]
        with solver.as_it_started():
            common = solver.play(job.plan.validation, _standing_file(job, 0))
            start = Standing.of(common + solver.play(self._related, self._scratch / "start.jsonl"))
        related = solver.play(self._related, self._scratch / "before.jsonl")
        before = Standing.of(self._current() + related)
        shared = {
            "family": self._family,
            "problems": len(common) + len(related),
            "start_accuracy": start.accuracy,
            "accuracy_before": before.accuracy,
            "tokens_before": before.tokens,
        }
        self._announce("writing edits")
        texts = write_edits(job, asked, self._step)

        def try_each(numbers: Sequence[int]) -> Iterator[list[Row]]:
            for number in numbers:
                self._announce(f"trying edit {number} of {len(texts)}")
                shown = self._shown[number - 1]
                trial, edit = self._check(texts[number - 1], shown)
                if edit:
                    with solver.trying(edit, shown):
                        after = Standing.of(self._play(f"edit-{number}"))
                    trial |= judge_edit(after, before, start, job.config.evaluation.tolerance or 0)
                yield [{"edit": number, **shared, "request": asked[number - 1], **trial}]

        return job.collect(self._scratch / "trials.jsonl", range(1, len(texts) + 1), try_each)

    def _check(self, text: str, shown: Sequence[Task]) -> tuple[Row, Edit | None]:
        """An edit without its wrong examples, or None and the reason that it cannot be tried."""
        job, written = self._job, Edit.read(text, len(shown))
        trial: Row = {
            "text": text,
            "applied": None,
            "dropped": [],
            "accepted": False,
            "earned": 0.0,
        }
        trial |= dict.fromkeys(("accuracy", "tokens", "saving"))
        if written is None:
            return {**trial, "why": "Rejected: it is not in the SELF_EDIT format."}, None
        right = {
            place: example
            for place, example in written.examples.items()
            if replay(job.env, shown[place], [example], job.settings).correct
        }
        trial["dropped"] = [place + 1 for place in written.examples if place not in right]
        if not right:
            return {**trial, "why": "Rejected: none of its examples has the right answer."}, None
        edit = Edit(written.rule, right)
        return {**trial, "applied": edit.text}, edit

    def _play(self, name: str) -> list[Row]:
        tasks = [*self._job.plan.validation, *self._related]
        return self._solver.play(tasks, self._scratch / f"{name}.jsonl")

    def _current(self) -> list[Row]:
        job = self._job
        step = job.state.best["step"] if job.state.best else 0
        return self._solver.play(job.plan.validation, _standing_file(job, step))

    def _announce(self, activity: str) -> None:
        self._job.announce(f"SEAL round {self._step}: {activity}")
