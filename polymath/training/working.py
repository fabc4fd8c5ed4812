"""Working to imitate, a row's or the model's own, as a reply that its reward calls right."""

import ast
import operator
import re
from contextlib import suppress
from fractions import Fraction
from warnings import catch_warnings

from polymath.core.environment import Environment
from polymath.core.episode import Episode
from polymath.core.loop import replayed
from polymath.core.task import Settings, Task
from polymath.envs.math.task import written

_MOST_BARE_SUMS = 2
_ARITHMETIC = re.compile(r"[\d\s.+\-*/()]{3,200}")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def worked(env: Environment[Task], gold: Episode[Task], settings: Settings) -> Episode[Task]:
    """The gold episode itself, where the row has no working or no form of it is right."""
    task, answer = gold.task, gold.turns[0].reply
    if not task.working:
        return gold
    sums = _one_sum_a_line(task.working)
    forms = [sums, f"{sums}\n{answer}"] if sums else []
    forms += [f"{task.working}\n{answer}", task.working]
    tries = (replayed(env, task, [form], settings) for form in forms)
    return next((one for one in tries if one.score().correct and not one.score().cut_short), gold)


def cut_down(own: Episode[Task]) -> Episode[Task]:
    """A right reply of the model's own, with only its sums, if it has one or two.

    A longer chain keeps its words, since a model loses its way without them.
    """
    if not own.score().correct or own.thinking:
        return own
    cuts = (shorten(own.task, own.turns[0].reply) for shorten in own.env.shortenings.values())
    few = (cut for cut in cuts if 0 < cut.count("=") <= _MOST_BARE_SUMS)
    tries = (replayed(own.env, own.task, [cut], own.settings) for cut in few)
    right = (one for one in (own, *tries) if one.score().correct)
    return min(right, key=lambda one: one.score().tokens)


def _one_sum_a_line(working: str) -> str:
    """`( 2.0 + 4.0 ) - 3.0` is `2+4=6` and `6-3=3`, since a small model slips on two at once.

    Empty for anything but bare arithmetic.
    """
    lines = []

    def value(node: ast.expr) -> Fraction:
        if not isinstance(node, ast.BinOp):
            return Fraction(ast.unparse(node))
        sign, left, right = _SIGNS[type(node.op)], value(node.left), value(node.right)
        result: Fraction = OPERATIONS[sign](left, right)
        sides = (
            written(n) if n >= 0 and "/" not in written(n) else f"({written(n)})"
            for n in (left, right)
        )
        lines.append(f"{sign.join(sides)}={written(result)}")
        return result

    if _ARITHMETIC.fullmatch(working):
        with (
            suppress(SyntaxError, ValueError, KeyError, ZeroDivisionError),
            catch_warnings(action="ignore"),
        ):
            value(ast.parse(working.strip(), mode="eval").body)
            return "\n".join(lines)
    return ""
