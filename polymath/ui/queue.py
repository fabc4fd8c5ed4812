"""Gradio's queue, set to leave the cores to a run that trains beside it."""

import os

import gradio as gr

_LENGTH = 256
_SECONDS_BETWEEN_LOOKS = 0.01
_SECONDS_BETWEEN_PROGRESS_LOOKS = 1  # no handler uses `gr.Progress`


def add_queue(page: gr.Blocks) -> None:
    # After each event Gradio would sum up the last 10,000, for a monitoring page that is off.
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**12))
    page.queue(max_size=_LENGTH)
    # It would look for work every millisecond, even with no visitor, and has no option for that.
    page._queue.sleep_when_free = _SECONDS_BETWEEN_LOOKS
    page._queue.progress_update_sleep_when_free = _SECONDS_BETWEEN_PROGRESS_LOOKS
