import os
from unittest import mock

import gradio as gr

from polymath.ui.queue import add_queue


def test_gradio_still_has_the_settings_that_quieten_its_queue():
    stock, page = gr.Blocks(analytics_enabled=False), gr.Blocks(analytics_enabled=False)
    with mock.patch.dict(os.environ):
        os.environ.pop("GRADIO_ANALYTICS_CACHE_FREQUENCY", None)
        before = vars(stock.queue()._queue)
        add_queue(page)
    after = vars(page._queue)
    assert after.keys() == before.keys()
    assert after["ANAYLTICS_CACHE_FREQUENCY"] > before["ANAYLTICS_CACHE_FREQUENCY"]  # sic
