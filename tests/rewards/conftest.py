import textwrap

import pytest

from tests.support.command import jsonl


@pytest.fixture
def write(tmp_path):
    """A task file from rows, or a Python file from its text."""

    def file(name, content):
        path = tmp_path / name
        path.write_text(textwrap.dedent(content) if isinstance(content, str) else jsonl(*content))
        return path

    return file


@pytest.fixture
def sums(write):
    rows = [{"prompt": f"What is {n} + 40?", "answer": str(n + 40)} for n in range(30)]
    return write("sums.jsonl", rows)
