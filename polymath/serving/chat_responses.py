"""Responses in OpenAI's form, whole or streamed. Each says who answered it."""

import contextlib
import json
import secrets
import time
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Any

from starlette.responses import Response, StreamingResponse

from polymath.grading.chat import ChatClient, ChatError
from polymath.grading.whole import json_value
from polymath.inference.predictor import Prediction
from polymath.runs.storage import Row

_EVENTS, _DATA = "text/event-stream", "data:"


def refusal(status: int, message: str) -> Response:
    kind = "invalid_request_error" if status < HTTPStatus.INTERNAL_SERVER_ERROR else "server_error"
    headers = {"Retry-After": "5"} if status == HTTPStatus.TOO_MANY_REQUESTS else {}
    return _json({"error": {"message": " ".join(message.split()), "type": kind}}, headers, status)


def tool_calls(reply: str) -> list[Row]:
    """Empty for a reply that is no call."""
    if not (json_value.fits(reply) and json_value.tools_in(reply)):
        return []
    value = json_value.parse(reply)
    return [
        {
            "id": f"call_{secrets.token_hex(12)}",
            "type": "function",
            "function": {"name": one["name"], "arguments": json_value.compact(one["arguments"])},
        }
        for one in (value if isinstance(value, list) else [value])
    ]


def answered(
    body: Row, model: str, found: Prediction, prompt_tokens: int, may_call: bool, mark: Row
) -> Response:
    """A stream has the reply in one piece, since its confidence is known only at its end."""
    calls = tool_calls(found.reply) if may_call else []
    message: Row = {"role": "assistant", "content": None if calls else found.reply}
    ending = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": found.tokens}
    usage["total_tokens"] = prompt_tokens + found.tokens
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}
    if not body.get("stream"):
        choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {})}
        whole = {"object": "chat.completion", "choices": [choice | {"finish_reason": ending}]}
        return _json({**head, **whole, "usage": usage, "polymath": mark}, _headers(mark))
    if calls:
        message["tool_calls"] = [{"index": at, **call} for at, call in enumerate(calls)]
    chunks: list[Row] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": ending}]},
    ]
    if isinstance(options := body.get("stream_options"), dict) and options.get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    head |= {"object": "chat.completion.chunk", "polymath": mark}
    events = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
    text = "".join(f"{_DATA} {event}\n\n" for event in events)
    return Response(text, headers=_headers(mark), media_type=_EVENTS)


async def relayed(client: ChatClient, body: Row, mark: Row) -> Response:
    """The fallback's own response to the request as it came."""
    async with contextlib.AsyncExitStack() as held:
        try:
            response = await held.enter_async_context(client.relay(body))
        except ChatError as error:
            statuses = {
                "rejected": HTTPStatus.BAD_REQUEST,
                "rate_limit": HTTPStatus.TOO_MANY_REQUESTS,
            }
            status = statuses.get(error.kind, HTTPStatus.BAD_GATEWAY)
            return refusal(status, f"The fallback did not reply ({error}).")
        if _EVENTS not in response.headers.get("content-type", ""):
            text = _marked((await response.aread()).decode(errors="replace"), mark)
            return Response(text, headers=_headers(mark), media_type="application/json")
        return StreamingResponse(
            _events(response, mark, held.pop_all()), headers=_headers(mark), media_type=_EVENTS
        )


async def _events(response: Any, mark: Row, held: contextlib.AsyncExitStack) -> AsyncIterator[str]:
    try:
        async with held:
            async for line in response.aiter_lines():
                data = line.removeprefix(_DATA).strip()
                yield f"{_DATA} {_marked(data, mark)}\n" if line.startswith(_DATA) else f"{line}\n"
    except ChatError as error:
        failure = {"error": {"message": f"The fallback broke off ({error})."}}
        yield f"\n{_DATA} {json.dumps(failure)}\n\n"


def _marked(text: str, mark: Row) -> str:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return json.dumps(json.loads(text) | {"polymath": mark})
    return text


def _headers(mark: Row) -> dict[str, str]:
    return {"X-Polymath-Answered-By": mark["answered_by"]}


def _json(value: Row, headers: dict[str, str], status: int = HTTPStatus.OK) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")
