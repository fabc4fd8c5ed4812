import pytest

from tests.support.command import polymath


@pytest.fixture
def tasks(tmp_path):
    """`polymath tasks --json` on a file with this content."""

    def read(content, *flags):
        path = tmp_path / "mine"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return polymath("tasks", path, "--json", *flags)

    return read
