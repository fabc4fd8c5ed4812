from types import SimpleNamespace

import gradio as gr
import pytest

from polymath.serving.access import Access
from polymath.serving.players import Players
from polymath.ui.site import Site


@pytest.mark.parametrize(("newest_wins", "drawn"), [(True, {"kept"}), (False, {"kept", "stale"})])
def test_a_slow_call_does_not_overwrite_what_a_later_one_drew(newest_wins, drawn):
    with gr.Blocks(analytics_enabled=False) as page:
        site = Site(page, None, Access("127.0.0.1"), Players())
        site.admin_token.render()
        button, shared, own = gr.Button(), gr.HTML(), gr.HTML()

        def slow(call):
            yield {shared: "waiting"}
            yield {shared: "stale", own: "kept"}

        def quick(call):
            return {shared: "new"}

        for handler in (slow, quick):
            site.on([button.click], handler, [], [shared, own], newest_wins=newest_wins)
    first, second = (event for event in page.fns.values() if event.fn)
    sent = ({component: {} for component in first.inputs}, SimpleNamespace(headers={}))

    frames = first.fn(*sent)
    assert next(frames) == {shared: "waiting"}
    assert second.fn(*sent) == {shared: "new"}
    assert set(next(frames).values()) == drawn
