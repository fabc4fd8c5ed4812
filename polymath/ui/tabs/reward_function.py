"""Audit a reward function: one of the examples or, for the machine's owner, any file's."""

from collections.abc import Iterator
from functools import cache

import gradio as gr

from polymath.audit.driver import audit_reward
from polymath.audit.report import Audit
from polymath.errors import InputError
from polymath.serving.examples import EXAMPLES, TASKS, example_functions, example_path
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, Site, Updates

_SAMPLE = 24  # tasks, few enough for a page to wait for
_WELCOME = (
    "Find out whether a reward function pays for wrong replies. Pick an example, or "
    "name your own, and press Audit this reward."
)


class RewardFunction:
    def __init__(self, site: Site) -> None:
        self._site = site
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._example = gr.Dropdown(list(EXAMPLES), label="Example", interactive=True)
                self._own = gr.Textbox(
                    label="Or your own functions",
                    placeholder="rewards.py:accuracy\nrewards.py:tidy=0.2",
                    info="Files on this machine, a function a line. Only its owner may run them.",
                    lines=2,
                )
                self._uploaded = gr.Checkbox(label="On the file uploaded in the Shorten tab")
                self._paid = gr.Textbox(
                    label="A reply that it pays for", placeholder="Only if the audit asks for one"
                )
                button = gr.Button("Audit this reward", variant="primary")
            with gr.Column(scale=3, min_width=330):
                start = notice(_WELCOME)
                self._report = gr.HTML(start, elem_id="function-audit")
        reads = [self._example, self._own, self._uploaded, self._paid, site.own_tasks]
        site.on([button.click], self._audit, reads, [self._report], lane="long", once=True)

    def _audit(self, call: Call) -> Iterator[Updates]:
        named = [*filter(None, map(str.strip, call.text(self._own).splitlines()))]
        if named:
            call.caller.require_admin("run a reward file")
        elif call.text(self._example) not in EXAMPLES:
            raise InputError("Pick an example from the list.")
        own = self._site.uploaded(call) if call[self._uploaded] else None
        paid = call.text(self._paid).strip() or None
        yield {self._report: notice("Attacking the reward…", "busy")}
        try:
            if named or own or paid:
                functions = named or example_functions(call[self._example])
                file, columns = (own.path, own.columns) if own else (example_path(TASKS), None)
                report = audit_reward(
                    functions, file, example=paid, columns=columns, sample=_SAMPLE
                )
            else:
                report = _audit_example(call[self._example])
        except InputError as error:
            yield {self._report: notice(error, "bad")}
            return
        verdict = (report.verdict, "good" if report.passed else "bad")
        notices = [verdict, *((line, "plain") for line in report.terms)]
        blocks = [finding.block for finding in report.findings if report.has_verdict]
        yield {self._report: render("blocks", notices=notices, blocks=blocks)}


@cache
def _audit_example(label: str) -> Audit:
    return audit_reward(example_functions(label), example_path(TASKS), sample=_SAMPLE)
