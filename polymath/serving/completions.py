"""`/v1/chat/completions` for a run: what it is sure of is answered here, and the rest handed on."""

import contextlib
import json
import logging
import socket
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any

import uvicorn
from jsonschema import Draft202012Validator
from referencing import Registry
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from polymath.core.episode import Reply
from polymath.core.loop import Policy
from polymath.errors import InputError, PolicyError, PolymathError
from polymath.files.chat_rows import asked, is_chat, read_chat
from polymath.files.json_text import parse_object
from polymath.files.text import decode
from polymath.grading.extract import without_thinking
from polymath.inference.predictor import Prediction, Predictor, Request
from polymath.policies.asking import ask_each
from polymath.policies.endpoint import EndpointPolicy
from polymath.runs.storage import Row
from polymath.serving import chat_responses
from polymath.serving.access import Access
from polymath.serving.chat_responses import refusal
from polymath.serving.load import MAX_BODY_BYTES, Batches, Busy, read_body

_BODY = "The request body"
_AT_ONCE, _MOST_WAITING = 32, 512  # requests
_LOG = logging.getLogger(__name__)


@contextlib.contextmanager
def listening(host: str, port: int) -> Iterator[tuple[socket.socket, Access]]:
    """Before the model is loaded, so that a refusal comes at once."""
    access = Access(host)
    if not (access.private or access.token):
        raise InputError(
            f"Others could reach {host}. Set POLYMATH_ADMIN_TOKEN, which clients send as their key."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_MOST_WAITING)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener, access


def run(served: Starlette, listener: socket.socket) -> None:
    logging.getLogger("polymath").setLevel(logging.WARNING)  # or each long batch would be told
    uvicorn.Server(uvicorn.Config(served, log_level="warning")).run([listener])


def app(predictor: Predictor, fallback: Policy | None, access: Access) -> Starlette:
    service = _Service(predictor, fallback)

    def guarded(handler: Any) -> Any:
        async def endpoint(request: HttpRequest) -> Response:
            token = request.headers.get("authorization", "").partition(" ")[2]
            if not access.caller(request.headers, token).admin:
                return refusal(HTTPStatus.UNAUTHORIZED, "Send POLYMATH_ADMIN_TOKEN as the API key.")
            try:
                response: Response = await handler(request)
            except (InputError, ClientDisconnect) as error:
                return refusal(HTTPStatus.BAD_REQUEST, str(error) or f"{_BODY} was cut off.")
            except Busy as error:
                return refusal(HTTPStatus.TOO_MANY_REQUESTS, str(error))
            except PolymathError as error:
                return refusal(HTTPStatus.BAD_GATEWAY, str(error))
            return response

        return endpoint

    routes = [
        Route("/v1/chat/completions", guarded(service.complete), methods=["POST"]),
        Route("/v1/models", guarded(service.models)),
    ]
    return Starlette(routes=routes)


class _Service:
    def __init__(self, predictor: Predictor, fallback: Policy | None) -> None:
        self._predictor, self._fallback, self._name = predictor, fallback, predictor.run.name
        self._own = Batches(predictor.answer, _AT_ONCE, _MOST_WAITING)
        self._others = Batches(self._ask_fallback, _AT_ONCE, _MOST_WAITING)
        self._told = {""}  # each cause once, since a client repeats it in every request

    async def models(self, _: HttpRequest) -> Response:
        model = {"id": self._name, "object": "model", "created": 0, "owned_by": "polymath"}
        return JSONResponse({"object": "list", "data": [model]})

    async def complete(self, http: HttpRequest) -> Response:
        if (content := await read_body(http)) is None:
            too_large = f"{_BODY} is over {MAX_BODY_BYTES >> 20} MB. Send a shorter one."
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large)
        body = parse_object(decode(content, _BODY), _BODY)
        if not is_chat(body.get("messages")):
            raise InputError("The request needs `messages`, each with a role and a content.")
        relay = self._fallback if isinstance(self._fallback, EndpointPolicy) else None
        try:
            system, turns = read_chat(body["messages"])
            tools = body.get("tools") or body.get("functions")
            request = self._predictor.request({**asked(turns), "system": system, "tools": tools})
        except InputError:  # such as an image
            if relay is None:
                raise
            return await chat_responses.relayed(relay.client, body, _mark("fallback"))
        if request.unfamiliar not in self._told:
            self._told.add(request.unfamiliar)
            _LOG.warning("A request came with %s. Such a one is never sure.", request.unfamiliar)
        usual = not request.unfamiliar and _asks_nothing_special(body)
        found = await self._own.run(request) if usual or not self._fallback else Prediction("")
        sure = usual and found.sure and _suits(body, found)
        if not sure and relay:
            return await chat_responses.relayed(relay.client, body, _mark("fallback", found))
        name, mark = self._name, _mark(self._predictor.player, found, sure)
        if not sure and self._fallback:
            name, mark = self._fallback.name, _mark("fallback", found)
            found = await self._others.run(request)
        if found.error:
            raise InputError(found.error)
        calls = bool(tools) or self._predictor.calls_tools
        prompt_tokens = self._predictor.policy.counter.count(request.question)
        return chat_responses.answered(body, name, found, prompt_tokens, calls, mark)

    def _ask_fallback(self, requests: Sequence[Request]) -> list[Prediction]:
        """One that runs on this machine."""
        fallback, found = self._fallback, dict[int, Prediction]()
        assert fallback is not None

        def keep(place: int, reply: Reply | PolicyError) -> None:
            if isinstance(reply, PolicyError):
                found[place] = Prediction("", error=str(reply))
            else:
                tokens = fallback.counter.count(reply.text)
                found[place] = Prediction(without_thinking(reply.text).strip(), tokens=tokens)

        ask_each(fallback, [*map(self._predictor.for_another_model, requests)], keep)
        return [found[place] for place in range(len(requests))]


def _mark(player: str, found: Prediction | None = None, sure: bool = False) -> Row:
    return {"answered_by": player, "confidence": found.confidence if found else 0.0, "sure": sure}


def _asks_nothing_special(body: Row) -> bool:
    """The run has one reply to give, in the form that it learned."""
    special = any(body.get(key) for key in ("logprobs", "stop", "functions"))
    choice = body.get("tool_choice") in (None, "auto", "required")
    return choice and body.get("n") in (None, 1) and not special


def _suits(body: Row, found: Prediction) -> bool:
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    calls = len(chat_responses.tool_calls(found.reply))
    if isinstance(limit, int) and found.tokens > limit:
        return False
    if calls or body.get("tool_choice") == "required":
        return calls == 1 or (calls > 1 and body.get("parallel_tool_calls") is not False)
    form = body.get("response_format")
    if not isinstance(form, dict) or form.get("type") == "text":
        return True
    try:
        schema = form.get("json_schema", {}).get("schema", {"type": "object"})
        # With an empty registry, a schema's `$ref` fetches nothing.
        validator = Draft202012Validator(schema, registry=Registry())
        return bool(validator.is_valid(json.loads(found.reply)))
    except Exception:  # a client's schema may be broken in any way
        return False
