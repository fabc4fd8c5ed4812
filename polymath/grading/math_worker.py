"""Ask `math-verify` whether two expressions are equal, in a process that can be stopped.

Its own time limit works only on the main thread, and a tower of powers can keep it busy for ever.
"""

import json
import re
import subprocess
import sys
import threading
from functools import lru_cache
from typing import Any

from polymath.errors import ScoringError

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
_lock = threading.Lock()
_workers: list["subprocess.Popen[str]"] = []


@lru_cache(maxsize=4096)
def are_equal(key: str, said: str) -> bool:
    """False too for what is too long, too large or too slow to compare."""
    if len(said) > MAX_CHARACTERS or _TOO_LARGE.search(said):
        return False
    with _lock:
        worker = _worker()
        assert worker.stdin and worker.stdout
        timer = threading.Timer(SECONDS, worker.kill)
        timer.start()
        try:
            print(json.dumps([key, said]), file=worker.stdin, flush=True)
            answer = worker.stdout.readline()
        except BaseException:  # or the next question would get this one's answer
            worker.kill()
            worker.wait()
            raise
        finally:
            timer.cancel()
        if not answer:
            worker.wait()
    return answer == "true\n"


def _worker() -> "subprocess.Popen[str]":
    """It ends by itself when this process does, since its input then closes."""
    if _workers and _workers[0].poll() is None:
        return _workers[0]
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", __name__]
    _workers[:] = [
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
    ]
    if not (_workers[0].stdout and _workers[0].stdout.readline()):
        raise ScoringError("math-verify did not start. Install it with pip install math-verify.")
    return _workers[0]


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

    equal("x", "2x")  # the first call loads the parser
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(equal(*json.loads(line))), flush=True)


if __name__ == "__main__":
    _serve()
