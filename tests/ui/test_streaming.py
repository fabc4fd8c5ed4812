import gradio as gr

from polymath.ui.streaming import send_updates_whole


def test_a_later_update_replaces_an_earlier_one_and_never_edits_it():
    with gr.Blocks() as page:
        gr.Button().click(lambda: None, outputs=[gr.Dropdown(), gr.HTML()])
    send_updates_whole(page)

    def send(*data, final=False):
        terms = {"session_hash": "visitor", "run": "1", "final": final}
        return page.handle_streaming_diffs(page.fns[0], list(data), **terms)

    offer = gr.update(choices=["a", "b"], value="b")
    assert send(offer, "Once") == [offer, "Once"]
    assert send(gr.skip(), "Once more") == [[["replace", [], gr.skip()]], [["append", [], " more"]]]
    assert send(None, None, final=True) == [gr.skip(), "Once more"]
