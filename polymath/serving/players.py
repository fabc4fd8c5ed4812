"""The players that a server offers, and the models that it keeps loaded for them."""

import contextlib
import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from polymath.core.environment import Environment
from polymath.core.loop import Policy
from polymath.core.prompting import Prompting
from polymath.engine.sources import base_model_of
from polymath.errors import InputError, PolymathError
from polymath.policies.resolve import (
    OWN_PROMPTS,
    load_policy,
    prompting_for,
    prompting_of,
    tuned_source,
)
from polymath.runs.folder import Run
from polymath.runs.home import bundled_run, bundled_runs, is_bundled, list_runs
from polymath.runs.listing import day, listed
from polymath.runs.presets import CPU_MODEL
from polymath.runs.privacy import without_paths
from polymath.runs.storage import Row
from polymath.runs.tasks import run_around
from polymath.serving.access import Caller

_KEPT = 6  # adapters on one base share its weights, so each costs only megabytes


def known_runs() -> dict[str, Run]:
    """Readable runs, the user's first, under keys that do not show a visitor their paths."""
    runs = {}
    for run in (*list_runs(), *bundled_runs()):
        with contextlib.suppress(InputError):
            run.config()
            runs[run_key(run)] = run
    return runs


def run_lines() -> dict[str, Row]:
    """Every run's line of the list by its key, with a `label` for a picker."""
    lines = {}
    for run in (*list_runs(), *bundled_runs()):
        line = listed(run)
        parts = (run_label(run), day(line), line["headline"] or line["status"])
        lines[run_key(run)] = {**line, "label": " · ".join(filter(None, parts))}
    return lines


def run_key(run: Run) -> str:
    return hashlib.sha256(os.fsencode(run.path)).hexdigest()[:12]


def run_label(run: Run) -> str:
    return f"{run.name} (bundled)" if is_bundled(run) else run.name


def linked_key(link: str) -> str:
    """A link names a run by its key, its name or its folder's name."""
    runs = (*list_runs(), *bundled_runs())
    return next((run_key(run) for run in runs if link in (run.name, run.path.name)), link)


def known_run(key: object) -> Run:
    run = listed_run(key)
    run.config()
    return run


def listed_run(key: object) -> Run:
    """It may be damaged."""
    for run in (*list_runs(), *bundled_runs()):
        if run_key(run) == key:
            return run
    raise InputError("Pick a run from the list first, or start one in the Training tab.")


def prompting(choices: Iterable[str]) -> Prompting:
    """How the first listed run among these players was prompted."""
    return prompting_of(f"run:{run.path}" for run in listed_runs(choices))


def prompting_each(choices: Sequence[str]) -> list[Prompting]:
    paths = {f"run:{run_key(run)}": f"run:{run.path}" for run in listed_runs(choices)}
    specs = [paths.get(choice, choice if choice == "tuned" else "base") for choice in choices]
    return [prompting_for(spec, specs) for spec in specs]


def prompt_notes(choices: Sequence[str]) -> list[str]:
    """What two players' results must be read with."""
    each = set(prompting_each(choices))
    if len(each) > 1:
        return [OWN_PROMPTS]
    if len(choices) > 1 and each != {Prompting()}:
        return ["Both get the prompt and the reply format that the run was trained with."]
    return []


def listed_runs(choices: Iterable[str]) -> list[Run]:
    runs = known_runs() if (keys := [c[4:] for c in choices if c.startswith("run:")]) else {}
    return [runs[key] for key in keys if key in runs]


def check_players(choices: Iterable[str], caller: Caller) -> None:
    """A model can repeat what it was trained on, so it is as private as its run."""
    for run in listed_runs(choices):
        caller.require_reader(run)


def offered(env: Environment[Any], caller: Caller) -> dict[str, str]:
    """What this caller may pick: a label for each player's value."""
    tuned = bundled_run(env.name) if _tuned_is_private(env, caller) else tuned_source(env)
    players = {"tuned": "Tuned checkpoint"} if tuned else {}
    players["base"] = "Base model"
    for run in list_runs():
        with contextlib.suppress(InputError):
            if run.config().env == env.name and run.adapter.is_dir() and caller.may_read(run):
                players[f"run:{run_key(run)}"] = f"Run {run.name}"
    return players | {f"script:{name}": f"Scripted: {name}" for name in env.players}


def _tuned_is_private(env: Environment[Any], caller: Caller) -> bool:
    source = tuned_source(env)
    run = run_around(source) if source else None
    try:
        return bool(run and not caller.may_read(run))
    except InputError:  # it is damaged, so what it was trained on is not known
        return True


def _spec(choice: str, env: Environment[Any], caller: Caller) -> tuple[str, object]:
    """The policy behind a model on offer, and a version that changes when its weights do."""
    if choice.startswith("run:"):
        run = known_run(choice.removeprefix("run:"))
        return f"run:{run.path}", run.adapter.stat().st_mtime_ns
    if _tuned_is_private(env, caller):  # and so may be the model under it
        bundled = bundled_run(env.name)
        if bundled is None:
            return f"hf:{CPU_MODEL}", None
        if choice == "tuned":
            return f"run:{bundled.path}", None
        return f"hf:{base_model_of(str(bundled.adapter))}", None
    source = tuned_source(env)
    if source and run_around(source):
        return choice, (source, Path(source).expanduser().stat().st_mtime_ns)
    return choice, source


def _for_anyone(spec: str, env: Environment[Any], beside: Sequence[str]) -> Policy:
    """Under a name that holds no local path, and with errors that hold none."""
    try:
        policy: Any = load_policy(spec, env, beside=beside)
    except InputError as error:
        raise InputError(without_paths(str(error))) from error
    policy.name = without_paths(policy.name, policy.model.base.name)
    return cast(Policy, policy)


class Players:
    """Loads one model at a time, and keeps the last few."""

    def __init__(self) -> None:
        self._policies: OrderedDict[tuple[str, str, object], Policy] = OrderedDict()
        self._loading = threading.Lock()
        self.status = "loading"  # of the first model; then "ready" or "failed"
        self.model: str | None = None
        self.error: str | None = None

    def preload(self, env: Environment[Any], caller: Caller) -> None:
        """Load the model that a first caller will ask for. A failure is kept, not raised."""
        try:
            self.get("tuned" if "tuned" in offered(env, caller) else "base", env, caller)
        except PolymathError as error:
            self.status, self.error = "failed", without_paths(str(error))

    def get(
        self, choice: str, env: Environment[Any], caller: Caller, beside: Sequence[str] = ()
    ) -> Policy:
        """`choice` is one of those offered or, for an admin, any policy of the command line.

        `base` is the model under the run that it plays `beside`.
        """
        check_players([choice, *beside], caller)
        if choice not in offered(env, caller):
            if choice != "tuned" or tuned_source(env):  # with none, the error says how to make one
                caller.require_admin("name a model, a path or a URL")
            return load_policy(choice, env)
        if choice.startswith("script:"):
            return load_policy(choice, env)
        spec, version = _spec(choice, env, caller)
        runs = [f"run:{run.path}" for run in listed_runs(beside) if choice == "base"]
        if runs:
            spec, version = choice, tuple(runs)
        key = (spec, env.name, version)
        with self._loading:
            policy = self._policies.pop(key, None) or _for_anyone(spec, env, runs)
            self._policies[key] = policy
            if len(self._policies) > _KEPT:
                self._policies.popitem(last=False)
            if self.status != "ready":
                self.status, self.model, self.error = "ready", policy.name, None
        return policy
