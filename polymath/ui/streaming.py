"""Keep a handler's later update from spoiling its earlier one in the browser.

Gradio sends each update of a stream as edits to the one before, and the browser makes them in
place, even while it is still applying that one. A picker then got its new choices without its new
value. So an update that is more than a text is sent whole.
"""

from typing import Any

import gradio as gr


def send_updates_whole(page: gr.Blocks) -> None:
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
