"""Ask `math-verify` whether two expressions are equal, in a process that can be stopped.

Its own time limit works only on the main thread, and a tower of powers can keep it busy for ever.
"""

import re
from functools import lru_cache
from typing import Any

from polymath.errors import ScoringError
from polymath.grading.child import Child, serve

SECONDS = 3.0
MAX_CHARACTERS = 500
_TOO_LARGE = re.compile(r"\d\^[{(]?\d+[})]?\^|\^[{(]?\d{5}|\d{5}!|!!!")
_PLAIN = (
    (r"(?<!\\)\bsqrt ?\(([^()]*)\)|√\(([^()]*)\)", r"\\sqrt{\1\2}"),
    (r"√(\d+|[a-z])", r"\\sqrt{\1}"),
    (r"(?<![\\a-z])(pi|sin|cos|tan|cot|log|ln)(?![a-z])", r"\\\1 "),
    (r"\*\*", "^"),
    (r"\^(\d\d+|-\d+)|\^\(([^()]*)\)", r"^{\1\2}"),
    (r"\\varnothing", r"\\emptyset"),
    ("π", r"\\pi "),
    ("∞", r"\\infty "),
    ("²", "^2"),
    ("³", "^3"),
    ("−", "-"),
)
_child = Child(__name__, ["x", "x"], quiet=True)  # the first comparison loads the parser


@lru_cache(maxsize=4096)
def are_equal(key: str, said: str) -> bool:
    """False too for what is too long, too large or too slow to compare."""
    if len(said) > MAX_CHARACTERS or _TOO_LARGE.search(said):
        return False
    try:
        return not _child.ask([key, said], SECONDS)
    except ChildProcessError:
        raise ScoringError("math-verify did not start. Run pip install math-verify.") from None
    except (TimeoutError, EOFError):
        return False


def _serve() -> None:
    from math_verify import LatexExtractionConfig, parse, verify

    def parsed(text: str) -> Any:
        for pattern, latex in _PLAIN:
            text = re.sub(pattern, latex, text)
        return parse(rf"$\boxed{{{text}}}$", [LatexExtractionConfig()], parsing_timeout=None)

    def equal(*texts: str) -> bool:
        key, said = map(parsed, texts)
        if not verify(key, said, allow_set_relation_comp=True, timeout_seconds=None):
            return False
        one, two = key[0], said[0]  # it takes any two tiny numbers for equal
        tiny = all(getattr(n, "is_comparable", False) and abs(n) < 1e-4 for n in (one, two))
        return not tiny or bool(abs(one - two) <= abs(one) / 10**6)

    serve(lambda texts: None if equal(*texts) else "They differ.")


if __name__ == "__main__":
    _serve()
