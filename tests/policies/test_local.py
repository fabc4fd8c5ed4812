import itertools
from types import SimpleNamespace

from polymath.policies import local
from tests.support.command import polymath


def test_a_long_batch_logs_its_progress_every_twenty_seconds(tiny, monkeypatch, caplog):
    a_second_a_token = SimpleNamespace(monotonic=itertools.count().__next__)
    monkeypatch.setattr(local, "time", a_second_a_token)
    polymath("eval", "--env", "math", "--policy", f"hf:{tiny()}", "-n", 4, "--token-limit", 9)
    lines = [record.getMessage() for record in caplog.records if record.name == local.__name__]
    assert [line.partition(" has ")[2] for line in lines] == [
        "finished 0 of this batch's 4 replies (20 tokens so far).",
        "finished 4 of this batch's 4 replies (40 tokens so far).",
    ]
