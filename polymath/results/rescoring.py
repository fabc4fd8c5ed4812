"""Saved episodes under another rule set. No model is needed, since the replies are kept."""

from collections.abc import Sequence

from polymath.core.display import counted
from polymath.core.loop import replayed
from polymath.core.task import Rules, Settings
from polymath.envs import custom, get_environment
from polymath.errors import InputError, PolymathError
from polymath.grading.tokens import load_counter
from polymath.results.evaluation import correct_any_format
from polymath.results.records import Record, as_records, to_record
from polymath.results.scoring import read_saved
from polymath.results.summary import correct
from polymath.runs.storage import Row


def rescore(records: Sequence[Record], rules: Rules) -> list[Record]:
    """With the offline judge. An episode ends where these rules end it, or is left unfinished."""
    return as_records([_rescored(record, rules) for record in records])


def strict_verdicts(records: Sequence[Record], name: str) -> list[str]:
    """What strict rules make of episodes that were played under classic ones, if they were."""
    if not records or records[0]["rules"] == "strict":
        return []
    try:
        strict = rescore(records, "strict")
    except PolymathError as error:
        return [f"{name} could not be scored under strict rules. {error}"]
    passed = [sum(correct(rows)) for rows in (records, strict)]
    return [
        f"{name} is correct on {passed[0]} of {counted(len(records), 'task')} under classic rules, "
        f"and on {passed[1]} under strict ones."
    ]


def _rescored(record: Record, rules: Rules) -> Row:
    if record["env"] == custom.NAME:
        raise InputError(
            "These were scored by a custom reward, so they cannot be scored under other rules."
        )
    counter = load_counter(record["tokenizer"])
    weights, length_weight = record["weights"], record.get("length_weight")
    settings = Settings(rules=rules, counter=counter, weights=weights, length_weight=length_weight)
    saved = read_saved(get_environment(record["env"]), dict(record), settings)
    episode = replayed(saved.env, saved.task, saved.replies, saved.settings)
    return {
        **record,
        **to_record(episode, record["policy"]),
        "task": record["task"],
        "task_hash": record["task_hash"],
        "correct_any_format": correct_any_format(episode),
    }
