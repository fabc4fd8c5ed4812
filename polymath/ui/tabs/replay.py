"""A slider over a run's steps: one fixed task as the model played it then, beside the curve."""

import gradio as gr

from polymath.runs.folder import Run
from polymath.serving.players import known_run
from polymath.ui import controls
from polymath.ui.figures.curves import progress_curves
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, Site, Updates


class Replay:
    """It follows a live run's latest step until the slider is moved back from there."""

    def __init__(self, site: Site, picker: gr.Dropdown) -> None:
        self._picker = picker
        self._pinned = gr.State(None)
        self._slider = gr.Slider(
            0,
            1,
            value=0,
            step=1,
            label="Replay a step",
            visible=False,
            interactive=True,
            buttons=[],
        )
        with gr.Row(elem_id="replay"):
            self._curve = controls.plot(visible=False)
            with gr.Column(min_width=320):
                self._episode = gr.HTML(elem_id="replay-episode")
        self.reads = [self._pinned]
        self.writes = [self._pinned, self._slider, self._curve, self._episode]
        drawn = [self._pinned, self._curve, self._episode]
        site.on([self._slider.input], self._move, [picker, self._slider], drawn)

    def unpinned(self) -> Updates:
        return {self._pinned: None}

    def hidden(self, why: str = "") -> Updates:
        parts = {part: gr.update(visible=False) for part in (self._slider, self._curve)}
        return {**parts, self._episode: why and notice(why)}

    def show(self, call: Call, run: Run) -> Updates:
        replays, pinned = run.replays(), call[self._pinned]
        if not (replays and call.caller.may_read(run)):
            why = call.caller.refusal() if replays else "This run has saved no replay of its steps."
            waiting = not replays and run.status() == "running"
            return self.hidden("" if waiting else why)
        last = replays[-1]["step"]
        step = last if pinned is None else pinned
        shown = min(replays, key=lambda row: abs(row["step"] - step))
        curve = progress_curves(run.steps(), run.validations(), shown["step"])
        start = "the phase 1 model" if run.config().start else "after the warm-up"
        followed = {"value": last} if pinned is None else {}
        return {
            self._slider: gr.update(visible=True, maximum=max(1, last), **followed),
            self._curve: gr.update(visible=True, value=curve),
            self._episode: render("replay", episode=shown, start=start),
        }

    def _move(self, call: Call) -> Updates:
        run = known_run(call[self._picker])
        if call[self._slider] is None:  # its box is being retyped
            return {}
        step = controls.whole_number(call[self._slider], "The step")
        pinned = {self._pinned: step if any(r["step"] > step for r in run.replays()) else None}
        shown = self.show(call.having(pinned), run)
        del shown[self._slider]
        return pinned | shown
