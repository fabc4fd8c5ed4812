"""Rename or delete the run that is picked."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from polymath.errors import InputError
from polymath.runs import deletion
from polymath.runs.folder import Run
from polymath.runs.home import check_not_bundled, rename
from polymath.serving.players import listed_run, run_key
from polymath.ui.markup import notice
from polymath.ui.site import Call, Site, Updates


class Manage:
    def __init__(self, site: Site, picker: gr.Dropdown) -> None:
        self._site, self._picker = site, picker
        self._doomed = gr.State(None)  # the key of the run that the question was about
        with gr.Accordion("Rename or delete this run", open=False):
            with gr.Row(equal_height=True):
                self._name = gr.Textbox(label="New name", scale=2, min_width=200)
                self._rename = gr.Button("Rename", min_width=120)
                self._delete = gr.Button("Delete…", min_width=120)
            self._question = gr.HTML(elem_id="delete-question")
            self._yes = gr.Button("Yes, delete it", variant="stop", visible=False)
            self._no = gr.Button("Keep it", visible=False)
        self.writes = [self._doomed, self._question, self._yes, self._no]

    def wire(
        self,
        picked: Any,
        relist: Callable[[Call], Updates],
        reads: Sequence[Any],
        writes: Sequence[Any],
    ) -> None:
        def rename_run(call: Call) -> Updates:
            rename(self._own_run(call), call.text(self._name))
            return relist(call) | {self._name: ""}

        def delete_run(call: Call) -> Updates:
            if call[self._doomed] != run_key(run := self._own_run(call)):
                raise InputError("Press Delete… first.")
            deletion.delete(run)
            return relist(call) | self._closed(call)

        on, reads = self._site.on, [*reads, self._name, self._doomed]
        renaming = [self._rename.click, self._name.submit]
        on(renaming, rename_run, reads, [*writes, self._name], once=True)
        on([self._delete.click], self._ask, [self._picker], self.writes)
        on([self._no.click, picked], self._closed, [], self.writes)
        on([self._yes.click], delete_run, reads, [*writes, *self.writes], once=True)

    def _closed(self, call: Call) -> Updates:
        return {self._doomed: None, self._question: "", **self._buttons(visible=False)}

    def _ask(self, call: Call) -> Updates:
        run = self._own_run(call)
        deletion.deletable(run)
        asked = f"Delete {run.name}, with its adapter and results? This cannot be undone."
        question = {self._doomed: run_key(run), self._question: notice(asked, "warn")}
        return question | self._buttons(visible=True)

    def _buttons(self, visible: bool) -> Updates:
        return {button: gr.update(visible=visible) for button in (self._yes, self._no)}

    def _own_run(self, call: Call) -> Run:
        run = listed_run(call[self._picker])
        check_not_bundled(run)
        self._site.access.check_control(call.caller, run)
        return run
