"""Saved episodes under another rule set. No model is needed, since the replies are kept."""

from collections.abc import Sequence

from polymath.analysis.evaluation import correct_any_format
from polymath.analysis.records import to_record
from polymath.analysis.scoring import read_saved
from polymath.core.loop import replayed
from polymath.core.task import Rules, Settings
from polymath.envs import get_environment
from polymath.grading.tokens import load_counter
from polymath.runs.storage import Row


def rescore(records: Sequence[Row], rules: Rules) -> list[Row]:
    """With the offline judge. An episode ends where these rules end it, or is left unfinished."""
    return [_rescored(record, rules) for record in records]


def _rescored(record: Row, rules: Rules) -> Row:
    counter = load_counter(record["tokenizer"])
    settings = Settings(rules=rules, counter=counter, weights=record["weights"])
    saved = read_saved(get_environment(record["env"]), record, settings)
    episode = replayed(saved.env, saved.task, saved.replies, saved.settings)
    return {
        **record,
        **to_record(episode, record["policy"]),
        "task": record["task"],
        "task_hash": record["task_hash"],
        "correct_any_format": correct_any_format(episode),
    }
