"""The router is never called here: its settings are only read back."""

import pytest

from polymath.errors import InputError
from polymath.grading.judge import Case, KeywordJudge, Verdict
from polymath.grading.live_judge import choose_judge, judge_counts
from tests.support.chat_server import ChatServer


def test_with_nothing_set_up_auto_is_offline_and_llm_is_refused(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", " ")
    assert choose_judge("auto") == KeywordJudge()
    assert judge_counts(choose_judge("auto"))["calls"] == 0
    with pytest.raises(InputError, match="HF_TOKEN or POLYMATH_JUDGE_URL"):
        choose_judge("llm")


@pytest.mark.parametrize(
    ("name", "value"),
    [("SPACE_ID", "me/terse"), ("POLYMATH_JUDGE_URL", "https://router.huggingface.co/v1")],
)
def test_a_hub_token_leaves_auto_offline_until_the_judge_is_asked_for(monkeypatch, name, value):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    assert choose_judge("auto") == KeywordJudge()
    monkeypatch.setenv(name, value)
    assert choose_judge("auto").client.key == "hf_made_up"


def test_a_token_chooses_the_router_which_gets_no_other_key(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up\n")
    monkeypatch.setenv("POLYMATH_JUDGE_KEY", "meant-for-another-host")
    client = choose_judge("llm").client
    assert client.endpoint == "https://router.huggingface.co/v1/chat/completions"
    assert (client.model, client.key) == ("meta-llama/Llama-3.1-8B-Instruct", "hf_made_up")


def test_only_llm_is_decisive_and_keyword_ignores_the_variables(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setenv("SPACE_ID", "me/terse")
    assert (choose_judge("llm").decisive, choose_judge("auto").decisive) == (True, False)
    assert choose_judge("keyword") == KeywordJudge()


@pytest.mark.parametrize(("key", "header"), [("", None), ("own", "Bearer own")])
def test_another_host_never_gets_the_hub_token(monkeypatch, key, header):
    with ChatServer("Yes.") as server:
        monkeypatch.setenv("HF_TOKEN", "hf_made_up")
        monkeypatch.setenv("POLYMATH_JUDGE_URL", server.url)
        monkeypatch.setenv("POLYMATH_JUDGE_KEY", key)
        monkeypatch.setenv("POLYMATH_JUDGE_MODEL", "mine")
        judge = choose_judge("auto")
        judge.review(Case("Is it?", "q", "a", "a"), Verdict(0, "No."))
    [sent] = server.requests
    assert (sent.authorization, sent.body["model"]) == (header, "mine")
    assert judge_counts(judge)["calls"] == 1


@pytest.mark.parametrize(
    "url",
    ["http://router.huggingface.co/v1", "https://router.huggingface.co.invalid/v1",
     "https://router.huggingface.co@example.invalid/v1"],
)  # fmt: skip
def test_a_url_that_only_looks_like_the_router_is_given_no_token(monkeypatch, url):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setenv("POLYMATH_JUDGE_URL", url)
    assert choose_judge("llm").client.key == ""


@pytest.mark.parametrize("seconds", ["soon", "0", "-1", "nan", "inf"])
def test_a_bad_timeout_is_refused(monkeypatch, seconds):
    monkeypatch.setenv("POLYMATH_JUDGE_URL", "http://localhost:1")
    monkeypatch.setenv("POLYMATH_JUDGE_TIMEOUT", seconds)
    with pytest.raises(InputError, match="POLYMATH_JUDGE_TIMEOUT"):
        choose_judge("auto")


def test_an_unknown_judge_is_refused():
    with pytest.raises(InputError, match="keyword, local, llm or auto"):
        choose_judge("oracle")
