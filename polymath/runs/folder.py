"""A run is a folder. One worker writes it; everything else reads it through `Run`."""

import json
import math
import shlex
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from polymath.errors import InputError, first_line
from polymath.runs import shapes
from polymath.runs.migrations import FORMAT_VERSION, upgraded
from polymath.runs.recipe import Recipe, Sampling
from polymath.runs.storage import Row, read_lines, write_json

# The rows of the comparison that a run ends with, in order, by their files' names.
EVALUATIONS = {
    "commonest": "Commonest answer",
    "classifier": "Classifier",
    "base": "Base",
    "base_plain": "Base, no format asked",
    "base_brief": "Base, told to be brief",
    "prompt": "Best prompt",
    "warmup": "Warm-up only",
    "last": "Last GRPO step",
    "start": "Phase 1",
    "final": "Tuned",
}

CLASSIFIER_FILE = "classifier.safetensors"  # in a run, and in its export

Ending = Literal["time", "passes", "solved", "stalled", "no signal"]  # of a stage

_CLOCK_SLACK = 2.0  # seconds by which two readings of one process's start may differ
_LOG_TAIL_BYTES = 4000


class NewerFormat(InputError):
    """The run is sound, but a later release wrote it."""


@dataclass(frozen=True)
class RunProgress:
    done: int  # steps, the warm-up's too
    total: int
    activity: str
    seconds_left: float | None  # of training and validation; None until a step has been timed


@dataclass(frozen=True)
class Run:
    """Reads the folder afresh on every call, so it is safe to keep while the worker writes."""

    path: Path

    @property
    def name(self) -> str:
        """The one that it was given, or else its folder's."""
        try:
            return self.name_file.read_text("utf-8", "replace").strip() or self.path.name
        except OSError:
            return self.path.name

    @property
    def resume_command(self) -> str:
        return shlex.join(["polymath", "train", "--resume", str(self.path)])

    @property
    def name_file(self) -> Path:
        """Apart from `run.json`, so that a run can be renamed while it trains."""
        return self.path / "name.txt"

    @property
    def starter_file(self) -> Path:
        return self.path / "starter.txt"

    @property
    def public_file(self) -> Path:
        """Marks a run that a visitor started, which holds nothing private."""
        return self.path / "public.txt"

    @property
    def adapter(self) -> Path:
        return self.path / "adapter"

    @property
    def warmup_adapter(self) -> Path:
        return self.path / "warmup_adapter"

    @property
    def last_adapter(self) -> Path:
        return self.path / "last_adapter"

    @property
    def start_adapter(self) -> Path:
        return self.path / "start_adapter"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def info_file(self) -> Path:
        return self.path / "run.json"

    @property
    def recipe_file(self) -> Path:
        """What a worker starts from. Once it has, `run.json` holds the recipe."""
        return self.path / "recipe.json"

    @property
    def worker_file(self) -> Path:
        return self.path / "worker.json"

    @property
    def log_file(self) -> Path:
        return self.path / "worker.log"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def validation_file(self) -> Path:
        return self.path / "validation.jsonl"

    @property
    def warmup_validation_file(self) -> Path:
        return self.path / "warmup_validation.jsonl"

    @property
    def classifier_file(self) -> Path:
        return self.path / CLASSIFIER_FILE

    @property
    def race_folder(self) -> Path:
        return self.path / "race"

    @property
    def teacher_file(self) -> Path:
        return self.path / "teacher.jsonl"

    @property
    def replay_file(self) -> Path:
        return self.path / "replay.jsonl"

    @property
    def demonstrations_file(self) -> Path:
        return self.path / "demonstrations.jsonl"

    @property
    def split_file(self) -> Path:
        return self.path / "split.json"

    def prompt_file(self, name: str) -> Path:
        return self.path / "prompts" / f"{name}.jsonl"

    def tasks_file(self, original: str, role: str = "tasks") -> Path:
        """Its copy of a file of the problem."""
        return self.path / f"{role}{Path(original).suffix}"

    def reward_file(self, sha256: str, original: str) -> Path:
        return self.path / "rewards" / f"{sha256[:8]}-{Path(original).name}"

    def episodes_file(self, step: int) -> Path:
        return self.path / "episodes" / f"grpo-{step:06}.jsonl"

    def edits_file(self, step: int) -> Path:
        return self.path / "edits" / f"seal-{step:06}.jsonl"

    def evaluation_file(self, name: str) -> Path:
        return self.path / "evaluations" / f"{name}.jsonl"

    def calibration_file(self, name: str) -> Path:
        """That row's episodes on the validation tasks which set its threshold."""
        return self.evaluation_file(f"calibration-{name}")

    def info(self) -> Row:
        try:
            info: Row = json.loads(self.info_file.read_bytes())
            version = int(info["format_version"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path} is not a readable run ({first_line(error)}). See `polymath runs`."
            ) from error
        if version > FORMAT_VERSION:
            raise NewerFormat(f"Run {self.name} has the newer format {version}. Upgrade Polymath.")
        info = upgraded({**info, "format_version": version})
        if key := shapes.info(info):
            raise InputError(
                f"{self.info_file} is damaged: its “{key}” is missing or wrong. Fix that key."
            )
        return info

    def start_model(self) -> str | None:
        """What it trains further. Another run's adapter is copied in, so that run may go."""
        return str(self.start_adapter) if self.start_adapter.is_dir() else self.config().model

    def update(self, **changes: Any) -> None:
        """For the one process that holds the run's lock."""
        write_json(self.info_file, {**self.info(), **changes})

    def end(self, stage: str, why: Ending) -> None:
        if self.ended(stage) != why:
            self.update(ended={**self.info().get("ended", {}), stage: why})

    def ended(self, stage: str) -> Ending | None:
        """Why a stage that settles its own length has ended, or is going to."""
        why: Ending | None = self.info().get("ended", {}).get(stage)
        return why

    def seconds(self) -> float:
        """The time that workers have spent on it, up to now if one has started its clock."""
        info = self.info()
        return float(info["seconds"]) + max(0.0, time.time() - (info.get("since") or math.inf))

    def clock(self) -> Row:
        """Changes that keep the time spent so far, in case the worker is killed."""
        return {"seconds": round(self.seconds(), 3), "since": time.time()}

    def config(self) -> Recipe:
        saved = self.info()["config"]
        try:
            return Recipe.from_json(saved)
        except InputError as error:
            raise InputError(
                f"The config of run {self.name} cannot be read ({first_line(error)}). "
                "Fix its run.json, or upgrade Polymath."
            ) from error

    def worker(self) -> psutil.Process | None:
        """The live process that is writing this run."""
        try:
            saved = json.loads(self.worker_file.read_bytes())
            process = psutil.Process(saved["pid"])
            # The start time tells our worker from a later process with its id, and the path tells
            # its folder from a copy.
            same = abs(process.create_time() - saved["started"]) < _CLOCK_SLACK
            ours = same and self.path.samefile(saved["path"])
            # A killed process is a zombie before its last thread has let go of the locks.
            ended = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
            return process if ours and not ended else None
        except (OSError, ValueError, KeyError, TypeError, psutil.Error):
            return None

    def status(self) -> str:
        """running, stopped, finished, failed, or interrupted if the worker died without a word."""
        alive = self.worker() is not None  # first, since a worker writes its status and then ends
        status: str = self.info()["status"]
        return "interrupted" if status == "running" and not alive else status

    def metrics(self) -> list[Row]:
        return read_lines(self.metrics_file, shapes.step)

    def validations(self) -> list[Row]:
        return read_lines(self.validation_file, shapes.validation)

    def warmup_validations(self) -> list[Row]:
        """Those within the supervised stage, by its own steps. They choose no checkpoint."""
        return read_lines(self.warmup_validation_file, shapes.validation)

    def replays(self) -> list[Row]:
        """One fixed task as it was played after each `step`. Step 0 is the warm-up's result."""
        return read_lines(self.replay_file, shapes.replay)

    def episodes(self, step: int) -> list[Row]:
        """What a GRPO step sampled: saved episodes, each with its `group` and `advantage`."""
        return read_lines(self.episodes_file(step), shapes.sampled)

    def edits(self, step: int) -> list[Row]:
        """What a round of SEAL wrote, with each edit's effect and the verdict on it."""
        return read_lines(self.edits_file(step), shapes.edit)

    def steps(self) -> list[Row]:
        """The lines of `metrics` that come after the warm-up."""
        return [row for row in self.metrics() if row["stage"] != "warmup"]

    def training_seconds(self) -> float:
        """In its steps. SEAL's include its writer's warm-up and the scoring of its edits."""
        return round(sum(float(row["seconds"]) for row in self.metrics()), 3)

    def evaluations(self) -> dict[str, list[Row]]:
        """The saved episodes of the closing comparison, by the names in `EVALUATIONS`."""
        found = {
            name: read_lines(self.evaluation_file(name), shapes.episode) for name in EVALUATIONS
        }
        return {name: episodes for name, episodes in found.items() if episodes}

    def log_tail(self) -> str:
        try:
            with self.log_file.open("rb") as log:
                log.seek(max(0, self.log_file.stat().st_size - _LOG_TAIL_BYTES))
                return log.read().decode(errors="replace")
        except OSError:
            return ""

    def progress(self) -> RunProgress:
        config, metrics = self.config(), self.metrics()
        warmup, main, every = *config.stages, config.evaluation.validate_every
        planned = {"warmup": warmup.steps, main.kind: main.steps}
        seconds_left = pace = None
        if config.minutes:
            seconds_left = max(0.0, 60 * config.minutes - self.seconds())
        elif metrics:
            seconds_left = 0.0
            episodes = main.groups * main.group_size if isinstance(main, Sampling) else 16
            for stage, steps in planned.items():
                times = [row["seconds"] for row in metrics if row["stage"] == stage]
                # Until GRPO has been timed, guess from how many more episodes its step has.
                guess = (pace or 0) * episodes / warmup.batch / 2
                pace = statistics.median(times[-10:]) if times else guess
                seconds_left += max(0, steps - len(times)) * pace
            if checks := self.validations():
                to_go = -(-main.steps // every) + 1 - len(checks)
                seconds_left += max(0, to_go) * checks[-1]["seconds"]
        activity = self.info().get("activity", "")
        return RunProgress(len(metrics), sum(planned.values()), activity, seconds_left)

    def summary(self) -> Row:
        """One line of `polymath runs --json`."""
        info, config, progress = self.info(), self.config(), self.progress()
        return {
            "name": self.name,
            "path": str(self.path),
            **{key: config.settings()[key] for key in ("env", "model", "rules", "method")},
            "status": self.status(),
            "steps_done": progress.done,
            "steps_total": progress.total,
            "created": info["created"],
            "best": info.get("best"),
            "error": info.get("error"),
        }
