"""Test an untrained rival only until it is clearly behind, and within its share of the minutes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from polymath.core.task import Task
from polymath.results.comparison import compare
from polymath.results.records import as_records
from polymath.runs.folder import Run
from polymath.runs.storage import Row, read_lines
from polymath.training.schedule import RIVALS_SHARE

Play = Callable[[Sequence[Task]], Iterable[list[Row]]]

_FIRST = 16  # tasks; each later look doubles them
_BEHIND = 0.1  # of accuracy, at the near end of its interval, since there are several looks


def until_behind(run: Run, path: Path, play: Play) -> Play:
    """`play`, cut short. `path` is where its episodes are being collected."""
    leader = as_records(read_lines(run.evaluation_file("warmup")))
    others = [run.evaluation_file(name) for name in ("base", "prompt")]
    spent = _seconds([*run.prompt_file("task").parent.glob("*.jsonl"), *others])
    share = 60 * (run.config().minutes or 0) * RIVALS_SHARE - spent
    share /= max(1, sum(not other.exists() for other in others))

    def batches(tasks: Sequence[Task]) -> Iterator[list[Row]]:
        played = read_lines(path.with_suffix(".partial"))
        while tasks and (count := _next_count(played, share)):
            lead = played and compare(leader, as_records(played))["accuracy_any_format_ci"]
            if lead and lead[0] > _BEHIND:
                return
            for batch in play(tasks[:count]):
                played += batch
                yield batch
            tasks = tasks[count:]

    return batches


def _next_count(played: Sequence[Row], share: float) -> int:
    if not played:
        return _FIRST
    spent = max(0.001, sum(row["seconds"] for row in played))
    count = min(len(played), int((share - spent) * len(played) / spent))
    return count if count >= _FIRST // 2 else 0


def _seconds(paths: Iterable[Path]) -> float:
    return float(sum(row["seconds"] for path in paths for row in read_lines(path)))
