"""Write the file that the bundled `math` player trains on.

`python scripts/word_problems.py svamp.json gsm8k_train.jsonl word_problems.jsonl` mixes SVAMP
(Patel et al. 2021), GSM8K's shorter problems (Cobbe et al. 2021) and the environment's own.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from polymath.envs.math import ENVIRONMENT
from polymath.envs.math.task import write_task
from polymath.envs.math.working import skip_checks
from polymath.problem import Problem
from polymath.runs.storage import Row, write_lines

FROM_GSM8K = 200
OF_OUR_OWN = 600


def mixed(svamp_file: Path, gsm8k_file: Path) -> Iterator[Row]:
    """Only our own are easy, so the task that a run replays is one that may be bundled."""
    svamp, gsm8k = (
        Problem(env="math", tasks=str(path)).open().tasks for path in (svamp_file, gsm8k_file)
    )
    for task in svamp:
        yield {**write_task(replace(task, difficulty="medium")), "working": task.working}
    for task in [task for task in gsm8k if task.difficulty != "hard"][:FROM_GSM8K]:
        yield write_task(replace(task, difficulty="hard"))
    for task in ENVIRONMENT.tasks("train")[:OF_OUR_OWN]:
        yield write_task(replace(task, solution=skip_checks(task, task.solution)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("svamp", "gsm8k", "out"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    write_lines(given.out, mixed(given.svamp, given.gsm8k))
