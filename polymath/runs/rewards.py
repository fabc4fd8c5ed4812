"""A run's copy of its own reward. Reading it runs nothing."""

from dataclasses import asdict, replace
from pathlib import Path

from polymath.errors import InputError
from polymath.rewards.forms import Form
from polymath.rewards.function import Source
from polymath.rewards.own import OwnReward
from polymath.runs.folder import Run
from polymath.runs.storage import Row, replace_file


def keep_reward(run: Run, reward: OwnReward) -> Row:
    """Copy its files in, and return what `run.json` says of it."""
    for source in reward.sources:
        replace_file(run.reward_file(source.sha256, source.path.name), source.text.encode())
    functions = [
        {"path": str(s.path), "sha256": s.sha256, "function": s.function, "weight": s.weight}
        for s in reward.sources
    ]
    return {"functions": functions, "form": asdict(reward.form)}


def kept_reward(run: Run) -> OwnReward:
    """Each copy keeps its file's old place, from which it may import its neighbours."""
    kept, sources = run.info()["reward"], []
    for one in kept["functions"]:
        copy = run.reward_file(one["sha256"], one["path"])
        text = copy.read_bytes().decode(errors="replace") if copy.is_file() else ""
        sources.append(Source(Path(one["path"]), text, one["function"], one["weight"]))
        if sources[-1].sha256 != one["sha256"]:
            raise InputError(
                f"{copy} is not the reward that run {run.name} began with. "
                "Restore it, or start a new run."
            )
    return replace(OwnReward.of(sources, run.config().rubric), form=Form(**kept["form"]))
