"""Which judge is live, given the choice and the environment variables."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING, Any, Literal, get_args

from polymath.errors import InputError
from polymath.grading.judge import Judge, KeywordJudge
from polymath.grading.local_judge import LocalJudge

if TYPE_CHECKING:
    from polymath.grading.chat import ChatClient

JudgeChoice = Literal["keyword", "local", "llm", "auto"]
JUDGE_CHOICES: tuple[JudgeChoice, ...] = get_args(JudgeChoice)

_ROUTER_URL = "https://router.huggingface.co/v1"
_DEFAULT_MODEL = "meta-llama/Llama-3.1-8B-Instruct"
_DEFAULT_TIMEOUT = 20.0
_MAX_TIMEOUT = 600.0


def choose_judge(
    choice: JudgeChoice, *, fallback: bool = False, calls_per_hour: int | None = None
) -> Judge:
    """A new judge. Share it between episodes, since it holds the cache, the counts and the cap."""
    if choice not in JUDGE_CHOICES:
        raise InputError(f"Unknown judge {choice!r:.40}. Use keyword, local, llm or auto.")
    if choice == "local":
        return LocalJudge()
    # HF_TOKEN is also set to download a gated model, so alone it asks for no judge. A Space has it
    # only as a secret that its owner added.
    hosted = _setting("HF_TOKEN") and (choice == "llm" or _setting("SPACE_ID"))
    if choice != "keyword" and (_setting("POLYMATH_JUDGE_URL") or hosted):
        from polymath.grading.llm_judge import LLMJudge  # brings asyncio, which is slow to import

        return LLMJudge(
            _client(), decisive=choice == "llm", fallback=fallback, calls_per_hour=calls_per_hour
        )
    if choice == "llm":
        raise InputError(
            "No LLM judge is set up. Set HF_TOKEN or POLYMATH_JUDGE_URL, or use the keyword judge."
        )
    return KeywordJudge()


def judge_counts(judge: Judge) -> dict[str, Any]:
    """`LLMJudge.counts` for any judge. One that makes no calls has none."""
    counts = getattr(judge, "counts", None)
    none = {"calls": 0, "cache_hits": 0, "failures": 0, "failures_by_kind": {}}
    return dict(counts()) if counts else none


def _client() -> ChatClient:
    from polymath.grading.chat import ChatClient

    # The judge's key goes only to the judge's URL, and HF_TOKEN only to the router.
    url = _setting("POLYMATH_JUDGE_URL")
    key = _setting("POLYMATH_JUDGE_KEY") if url else ""
    url = url or _ROUTER_URL
    if not key and url.rstrip("/") == _ROUTER_URL:
        key = _setting("HF_TOKEN")
    model, timeout = _setting("POLYMATH_JUDGE_MODEL") or _DEFAULT_MODEL, _timeout()
    try:
        return ChatClient(model, url, key, timeout)
    except InputError as error:
        raise InputError(f"The LLM judge's environment variables are wrong: {error}") from error


def _timeout() -> float:
    try:
        seconds = float(_setting("POLYMATH_JUDGE_TIMEOUT") or _DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= _MAX_TIMEOUT:
        raise InputError(
            f"POLYMATH_JUDGE_TIMEOUT must be seconds, over 0 and up to {_MAX_TIMEOUT:g}."
        )
    return seconds


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
