"""Repairs to the stream in which Gradio sends a page its updates."""

from typing import Any

import gradio as gr
from gradio.utils import LRUCache
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send


def ending_lost_streams(app: ASGIApp) -> ASGIApp:
    """Gradio forgets a page whose stream is cut, and a page that is being left may open another.

    That stream says that the session is not found, and then raises a 404 which cannot be sent.
    """

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except RuntimeError as error:
            lost = isinstance(error.__cause__, HTTPException)
            if not (lost and scope["path"].endswith("/queue/data")):
                raise
            await send({"type": "http.response.body"})

    return serve


class _Mailboxes(LRUCache[str, Any]):
    def __delitem__(self, page: str) -> None:
        if page in self:
            super().__delitem__(page)


def allow_twin_streams(page: gr.Blocks) -> None:
    """A page may have two streams as it is left, and each deletes the page's messages."""
    queue = page._queue
    queue.pending_messages_per_session = _Mailboxes(queue.pending_messages_per_session.max_size)


def send_updates_whole(page: gr.Blocks) -> None:
    """Unless it is only text.

    Gradio sends each update as edits to the one before, and the browser makes them in place, even
    while it is still applying that one. A picker could get new choices without its new value.
    """
    as_edits = page.handle_streaming_diffs

    def send(function: Any, data: list[Any], *args: Any, **options: Any) -> list[Any]:
        sent = as_edits(function, list(data), *args, **options)
        if options["final"]:
            return sent
        return [
            [["replace", [], new]] if edits is not new and any(at for _, at, _ in edits) else edits
            for new, edits in zip(data, sent, strict=True)
        ]

    page.handle_streaming_diffs = send  # type: ignore[method-assign,assignment]
