"""Run the `polymath` command inside the test's process."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from polymath.cli import main


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def polymath(*args, stdin=""):
    out, err = io.StringIO(), io.StringIO()
    typed = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    with redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "stdin", typed):
        try:
            main([str(arg) for arg in args])
        except SystemExit as ended:
            return Ran(ended.code, out.getvalue(), err.getvalue())


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
