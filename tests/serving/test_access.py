import pytest

from polymath.errors import InputError
from polymath.runs.presets import configure
from polymath.serving import access
from polymath.serving.access import Access, Caller

LOCAL = {"host": "localhost:7860"}


@pytest.mark.parametrize(
    ("bound", "headers", "admin"),
    [
        ("127.0.0.1", LOCAL, True),
        ("::1", {"host": "[::1]:7860"}, True),
        ("0.0.0.0", LOCAL, False),
        ("127.0.0.1", {**LOCAL, "origin": "http://localhost:7860"}, True),
        ("127.0.0.1", {**LOCAL, "origin": "http://localhost:8000"}, False),
        ("127.0.0.1", {**LOCAL, "origin": "null"}, False),
        ("127.0.0.1", {**LOCAL, "x-forwarded-for": "203.0.113.9"}, False),
        ("127.0.0.1", {"host": "tunnel.example"}, False),
        ("127.0.0.1", {"host": "[broken"}, False),
    ],
)
def test_only_a_direct_call_to_a_loopback_server_is_the_owners(bound, headers, admin):
    assert Access(bound).caller(headers).admin is admin


def test_nobody_owns_a_space_without_its_token(monkeypatch):
    monkeypatch.setenv("SPACE_ID", "someone/polymath")
    assert not Access("127.0.0.1").caller(LOCAL, token="").admin
    monkeypatch.setenv("POLYMATH_ADMIN_TOKEN", "sésame")
    guesses = ("sésame", "sesame", "", "\ud800")
    assert [Access("0.0.0.0").caller({}, guess).admin for guess in guesses] == [1, 0, 0, 0]


def test_visitors_stop_starting_runs_at_the_disk_cap(home, monkeypatch):
    monkeypatch.setattr(access, "VISITOR_DISK_BYTES", 100_000)
    rules, config = Access("0.0.0.0"), configure("prd", seed=3, rules="classic")
    rules.check_start(Caller(admin=False), config)
    (home / "runs" / "old").mkdir(parents=True)
    (home / "runs" / "old" / "weights").write_bytes(bytes(100_001))
    with pytest.raises(InputError, match="disk"):
        rules.check_start(Caller(admin=False), config)
    rules.check_start(Caller(admin=True), config)
