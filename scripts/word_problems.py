"""Write the file that the bundled `math` player trains on.

`python scripts/word_problems.py svamp.json gsm8k_train.jsonl word_problems.jsonl` mixes SVAMP
(Patel et al. 2021), GSM8K's shorter problems (Cobbe et al. 2021) and the environment's own.
"""

import argparse
import ast
import json
import operator
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from polymath.envs.math import ENVIRONMENT
from polymath.envs.math.task import MathTask, write_task, written
from polymath.envs.math.working import skip_checks
from polymath.problem import Problem
from polymath.runs.storage import write_lines

FROM_GSM8K = 300
OF_OUR_OWN = 300
_OPERATIONS = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
}


def worked(formula: ast.expr) -> tuple[Fraction, list[str]]:
    """A formula's value, and one equation for each of its operations."""
    if not isinstance(formula, ast.BinOp):
        return Fraction(str(ast.literal_eval(formula))), []
    (left, before), (right, after) = worked(formula.left), worked(formula.right)
    sign, apply = _OPERATIONS[type(formula.op)]
    value = apply(left, right)
    return value, [*before, *after, f"{written(left)} {sign} {written(right)} = {written(value)}."]


def svamp(path: Path) -> Iterator[MathTask]:
    """SVAMP gives a formula where GSM8K gives working, and bare answers teach guessing."""
    formulas = {
        (row["Body"].strip(), row["Question"].strip()): row["Equation"]
        for row in json.loads(path.read_bytes())
    }
    for task in Problem(env="math", tasks=str(path)).open().tasks:
        story, _, question = task.question.rpartition("\n\n")
        value, steps = worked(ast.parse(formulas[story, question], mode="eval").body)
        if value in task.answers:
            solution = "\n".join([*steps, f"Answer: {task.answer}"])
            yield replace(task, solution=solution, difficulty="medium")


def mixed(svamp_file: Path, gsm8k_file: Path) -> list[MathTask]:
    """Only our own are easy, so the task that a run replays is one that may be bundled."""
    short = [
        task
        for task in Problem(env="math", tasks=str(gsm8k_file)).open().tasks
        if task.difficulty != "hard"
    ]
    ours = ENVIRONMENT.tasks("train")[:OF_OUR_OWN]
    return [
        *svamp(svamp_file),
        *(replace(task, difficulty="hard") for task in short[:FROM_GSM8K]),
        *(replace(task, solution=skip_checks(task, task.solution)) for task in ours),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("svamp", "gsm8k", "out"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    write_lines(given.out, map(write_task, mixed(given.svamp, given.gsm8k)))
