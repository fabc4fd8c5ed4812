"""The JSON routes under /api, served on the page's port."""

from collections.abc import Callable, Mapping
from functools import partial
from http import HTTPStatus
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route

from polymath import __version__
from polymath.audit.simulation import simulate
from polymath.core.environment import Environment
from polymath.core.loop import CONCURRENT_VERDICTS
from polymath.core.task import SPLITS, Settings
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError, PolymathError
from polymath.files.json_text import parse_object
from polymath.files.tasks import default_environment
from polymath.files.text import decode
from polymath.grading.judge import Judge, KeywordJudge
from polymath.grading.live_judge import judge_counts
from polymath.results.scoring import score_row
from polymath.serving.access import Access
from polymath.serving.load import (
    LONG,
    MAX_BODY_BYTES,
    VISITOR_CHARACTERS,
    Busy,
    Lane,
    check_visitors_text,
    read_body,
)
from polymath.serving.scorer import score_apart

_Fields = Mapping[str, Any]
_BODY = "The request body"


def api_routes(
    judge: Judge, state: Callable[[], Mapping[str, Any]], access: Access | None = None
) -> list[BaseRoute]:
    """Routes for `demo.launch(app_kwargs={"routes": ...})`. `state` adds to /api/state.

    Without `access`, every caller is the owner.
    """
    short = Lane(CONCURRENT_VERDICTS if judge.remote else 1, most_waiting=256)
    long, instant = Lane(1, most_waiting=64), Lane(4, most_waiting=1024)

    def report(_: _Fields) -> _Fields:
        return {
            "judge": type(judge).__name__,
            "judge_counts": judge_counts(judge),
            "version": __version__,
            "environments": environment_names(),
            **state(),
        }

    def score(row: _Fields) -> _Fields:
        env, settings = _environment(row), Settings(judge=judge, **_given(row, "rules"))
        if _characters(row) > VISITOR_CHARACTERS and isinstance(judge, KeywordJudge):
            return score_apart(env.name, row, settings.rules)
        return score_row(env, row, settings).to_json()

    return [
        _route("GET", "/api/state", report, access, lambda size: instant),
        _route("GET", "/api/questions", _questions, access, lambda size: short),
        _route("POST", "/api/score", score, access, lambda size: long if size > LONG else short),
        _route("POST", "/api/simulate", _simulate, access, lambda size: long),
    ]


def _characters(row: _Fields) -> int:
    """Of the texts that are scored. A saved episode has other keys, which are ignored."""
    values = (row.get(key) for key in ("reply", "replies", "answer", "keywords"))
    return sum(len(value if isinstance(value, str) else str(value or "")) for value in values)


def _questions(query: _Fields) -> _Fields:
    env = _environment(query)
    groups = [("example", env.examples), *((split, env.tasks(split)) for split in SPLITS)]
    # Listed key by key: a task's other fields, its topic among them, can give the answer away.
    questions = [
        {"id": task.id, "question": task.question, "difficulty": task.difficulty, "split": split}
        for split, tasks in groups
        for task in tasks
    ]
    return {"env": env.name, "questions": questions}


def _simulate(body: _Fields) -> _Fields:
    return simulate(_environment(body), **_given(body, "episodes", "seed", "rules")).to_json()


def _environment(fields: _Fields) -> Environment[Any]:
    name = fields.get("env")
    return default_environment() if name is None else get_environment(name)


def _given(fields: _Fields, *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names if fields.get(name) is not None}


def _route(
    method: str,
    path: str,
    handler: Callable[[_Fields], _Fields],
    access: Access | None,
    lane_for: Callable[[int], Lane],
) -> Route:
    def respond(request: Request, body: bytes) -> JSONResponse:
        fields: _Fields = request.query_params
        try:
            if method == "POST":
                fields = parse_object(decode(body, _BODY), _BODY) if body.strip() else {}
            if access and not access.caller(request.headers).admin:
                check_visitors_text(_characters(fields))
            return JSONResponse(handler(fields))
        except InputError as error:
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))
        except PolymathError as error:
            return _refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error))

    async def endpoint(request: Request) -> JSONResponse:
        try:
            body = await read_body(request)
        except ClientDisconnect:
            return _refusal(HTTPStatus.BAD_REQUEST, f"{_BODY} was cut off. Send it again.")
        if body is None:
            too_large = f"{_BODY} is over {MAX_BODY_BYTES >> 20} MB. Send a shorter one."
            return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large)
        try:
            return await lane_for(len(body)).run(partial(respond, request, body))
        except Busy as error:
            refusal = _refusal(HTTPStatus.TOO_MANY_REQUESTS, str(error))
            refusal.headers["Retry-After"] = "5"
            return refusal

    return Route(path, endpoint, methods=[method], name=path)


def _refusal(status: HTTPStatus, message: str) -> JSONResponse:
    return JSONResponse({"error": " ".join(message.split())}, status)
