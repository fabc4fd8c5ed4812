"""A run's copy of its own reward, and of the modules that it imports. Reading it runs nothing."""

import contextlib
import hashlib
import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from polymath.errors import InputError
from polymath.rewards.forms import Form
from polymath.rewards.function import RewardFile, Source
from polymath.rewards.imports import Modules
from polymath.rewards.own import OwnReward
from polymath.runs.folder import Run
from polymath.runs.storage import Row, replace_file, write_json


def keep_reward(run: Run, reward: OwnReward) -> Row:
    """Copy its files in, and return what `run.json` says of it."""
    for source in reward.sources:
        replace_file(run.reward_file(source.sha256, source.path.name), source.text.encode())
    for file in _files(reward):
        file.on_import = partial(_keep_imports, run, file)  # a function may import as it runs
        if file.imports:
            file.on_import()
    functions = [
        {"path": str(s.path), "sha256": s.sha256, "function": s.function, "weight": s.weight}
        for s in reward.sources
    ]
    return {"functions": functions, "form": asdict(reward.form)}


def kept_reward(run: Run) -> OwnReward:
    """Each copy keeps its file's old place, from which it may read the files beside it."""
    kept, sources = run.info()["reward"], []
    for one in kept["functions"]:
        copy = run.reward_file(one["sha256"], one["path"])
        text = copy.read_bytes().decode(errors="replace") if copy.is_file() else ""
        sources.append(Source(Path(one["path"]), text, one["function"], one["weight"]))
        if sources[-1].sha256 != one["sha256"]:
            raise _changed(copy, run)
    reward = replace(OwnReward.of(sources, run.config().problem.rubric), form=Form(**kept["form"]))
    for file in _files(reward):
        file.imports.update(_kept_imports(run, file))
        file.on_import = partial(_keep_imports, run, file)
    return reward


def _files(reward: OwnReward) -> set[RewardFile]:
    return {function.file for function in reward.functions if function.file}


def _imports_file(run: Run, file: RewardFile) -> Path:
    return run.reward_file(file.source.sha256, file.source.path.name).with_suffix(".imports.json")


def _keep_imports(run: Run, file: RewardFile) -> None:
    write_json(_imports_file(run, file), {"sha256": _hash(file.imports), "modules": file.imports})


def _kept_imports(run: Run, file: RewardFile) -> Modules:
    path = _imports_file(run, file)
    if not path.exists():
        return {}
    with contextlib.suppress(ValueError, LookupError, TypeError):
        kept = json.loads(path.read_bytes())
        modules: Modules = kept["modules"]
        if _hash(modules) == kept["sha256"]:
            return modules
    raise _changed(path, run)


def _hash(modules: Modules) -> str:
    return hashlib.sha256(json.dumps(modules, sort_keys=True).encode()).hexdigest()


def _changed(copy: Path, run: Run) -> InputError:
    return InputError(
        f"{copy} is not the reward that run {run.name} began with. Restore it, or start a new run."
    )
