"""The judge and the endpoint policy against a real `transformers serve` on loopback."""

import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from polymath.core.episode import Episode
from polymath.core.task import Settings
from polymath.errors import PolicyError, ScoringError
from polymath.grading.judge import Case, Verdict
from polymath.grading.live_judge import choose_judge
from polymath.policies.endpoint import EndpointPolicy
from tests.support.chat_server import free_port
from tests.support.toy_env import TOY

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 300


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    from huggingface_hub import hf_hub_download

    try:
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
            hf_hub_download(MODEL, name)
    except OSError as error:
        pytest.skip(f"{MODEL} is neither cached nor reachable ({type(error).__name__})")
    port, log = free_port(), tmp_path_factory.mktemp("serve") / "log"
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL]
    command += f"--host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=offline) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not answers(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def answers(url):
    try:
        # It is plain HTTP, and loading the certificates at each try would slow the server's start.
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


@pytest.mark.slow
def test_a_real_model_gives_a_verdict_that_can_be_read(url, monkeypatch):
    monkeypatch.setenv("POLYMATH_JUDGE_URL", url)
    monkeypatch.setenv("POLYMATH_JUDGE_MODEL", MODEL)
    monkeypatch.setenv("POLYMATH_JUDGE_TIMEOUT", "200")
    judge = choose_judge("llm")
    case = Case("Does it agree with the reference?", "What is the capital of Peru?", "Lima", "Lima")
    # A 135M model is no judge, so what it decides is not asserted.
    first, second = (judge.review(case, Verdict(0.5, "Offline.")) for _ in range(2))
    assert first == second
    assert (first.judge, first.score in (0, 1)) == ("LLMJudge", True)
    assert judge.counts() == {"calls": 1, "cache_hits": 1, "failures": 0, "failures_by_kind": {}}

    monkeypatch.setenv("POLYMATH_JUDGE_MODEL", "another/model")
    with pytest.raises(ScoringError, match="answered 400"):
        choose_judge("llm").review(case, first)


@pytest.mark.slow
def test_a_real_model_plays_and_stops_one_token_over_the_limit(url):
    settings = Settings(token_limit=3, instructions="Write a long story.")
    episodes = [Episode(TOY, task, settings) for task in TOY.tasks("test")[:2]]
    policy = EndpointPolicy(MODEL, url)
    assert [policy.counter.count(reply.text) for reply in policy.reply(episodes)] == [4, 4]
    with pytest.raises(PolicyError, match="answered 400"):
        EndpointPolicy("another/model", url).reply(episodes)
