"""Audit a reward function: one of the examples or, for the machine's owner, any file's."""

from collections.abc import Iterator
from functools import cache

import gradio as gr

from polymath.audit.driver import audit_reward
from polymath.audit.report import Audit
from polymath.errors import InputError
from polymath.serving.examples import EXAMPLES, TASKS, example_functions, example_path
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.markup import notice, render
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates

_SAMPLE = 24  # tasks, few enough for a page to wait for
_OWN = "Your own functions"
_WELCOME = (
    "Find out whether a reward function pays for wrong replies. Pick an example, or "
    "name your own, and press Audit this reward."
)
_SHOW_THE_BOX = f"(picked) => ({{__type__: 'update', visible: picked === '{_OWN}'}})"


class RewardFunction:
    def __init__(self, site: Site) -> None:
        self._site = site
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._example = gr.Dropdown([*EXAMPLES, _OWN], label="Function", interactive=True)
                self._own = gr.Textbox(
                    label=_OWN,
                    placeholder="rewards.py:accuracy\nrewards.py:tidy=0.2",
                    info="Files on this machine, a function a line. Only its owner may run them.",
                    lines=2,
                    visible=False,
                )
                self._uploaded = gr.Checkbox(label="On the file uploaded in the Shorten tab")
                self._paid = gr.Textbox(
                    label="A reply that it pays for", placeholder="Only if the audit asks for one"
                )
                button = gr.Button("Audit this reward", variant="primary")
            area = ResultArea("function-area", "Press Audit this reward.", scale=3, min_width=330)
            with area.column:
                self._report = gr.HTML(notice(_WELCOME), elem_id="function-audit")
        asked = [self._example, self._own, self._uploaded, self._paid, site.upload]
        site.tie(area, asked, [self._report])
        site.in_browser([self._example.change], _SHOW_THE_BOX, [self._example], [self._own])
        controls.reveal("function-audit", button)
        reads = [*asked, site.own_tasks]
        site.on([button.click], self._audit, reads, [self._report], lane="long", once=True)

    def _functions(self, call: Call) -> tuple[list[str], str]:
        """With what to call them."""
        if (picked := call.text(self._example)) in EXAMPLES:
            return example_functions(picked), f"“{picked}”"
        if picked != _OWN:
            raise InputError("Pick a function from the list.")
        call.caller.require_admin("run a reward file")
        if not (named := [*filter(None, map(str.strip, call.text(self._own).splitlines()))]):
            raise InputError("Name a function, such as rewards.py:accuracy.")
        return named, " and ".join(named)

    def _audit(self, call: Call) -> Iterator[Updates]:
        functions, name = self._functions(call)
        own = self._site.uploaded(call) if call[self._uploaded] else None
        paid = call.text(self._paid).strip() or None
        yield {self._report: notice("Attacking the reward…", "busy")}
        try:
            if call[self._example] == _OWN or own or paid:
                file, columns = (own.path, own.columns) if own else (example_path(TASKS), None)
                report = audit_reward(
                    functions, file, example=paid, columns=columns, sample=_SAMPLE
                )
            else:
                report = _audit_example(call[self._example])
        except InputError as error:
            yield {self._report: notice(error, "bad")}
            return
        notices = [
            (f"The audit of {name}, on {own.path.name if own else 'the example tasks'}.", "plain"),
            (for_the_page(report.verdict), "good" if report.passed else "bad"),
            *((line, "plain") for line in report.terms),
        ]
        blocks = [finding.block for finding in report.findings if report.has_verdict]
        yield {self._report: render("blocks", notices=notices, blocks=blocks)}


@cache
def _audit_example(label: str) -> Audit:
    return audit_reward(example_functions(label), example_path(TASKS), sample=_SAMPLE)
