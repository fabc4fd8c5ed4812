"""The Training tab's view of one run. All that it shows is read from the run's folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import gradio as gr
import plotly.graph_objects as go

from polymath.engine.sources import base_model_of
from polymath.envs import environment_names
from polymath.errors import InputError
from polymath.results.run_report import closing_report, run_report
from polymath.runs import control
from polymath.runs.folder import Run
from polymath.runs.home import EXAMPLE_RUN, active_run, model_source
from polymath.runs.recipe import Recipe
from polymath.serving.players import known_run, linked_key, listed_run, run_key, run_lines
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.figures.curves import CURVES, seal_curves, training_curves
from polymath.ui.markup import notice, render
from polymath.ui.report import conclusion, tables
from polymath.ui.result_area import ResultArea
from polymath.ui.run_status import run_status
from polymath.ui.site import Call, Site, Updates
from polymath.ui.tabs.export import Export
from polymath.ui.tabs.manage import Manage
from polymath.ui.tabs.replay import Replay

_SECONDS_BETWEEN_LOOKS = 1.5
_LATEST = 0  # in the step picker


@dataclass(frozen=True)
class _Drawn:
    """What a page shows. A chart is slow to draw, and the browser may share a run's cores."""

    source: object = None
    charts: Sequence[int] = ()  # a hash of each


class RunView:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._lay_out()
        site.tie(self._area, [self.picker], [self._status])
        self.reads = [self.picker, self._step, self._drawn, site.run]
        self.reads += [*self._replay.reads, *self._export.reads]
        views = [self._step, self._drawn, self._timer, self._status, *self._curves, self._results]
        views += [self._groups, self._stop, self._resume, self.play]
        views += [*self._replay.writes, *self._export.writes]
        self.writes = [self.picker, site.run, *views]
        on, reads, writes = site.on, self.reads, self.writes
        on([tab.select, site.admin_token.submit], self._open, reads, writes)
        on([self._timer.tick], self._watch, reads, views, newest_wins=True)
        on([picked := site.picked(self.picker)], self._pick_run, reads, writes, newest_wins=True)
        on([self._step.input], self._read_step, reads, [self._groups])
        on([self._stop.click], self._stop_run, reads, writes, once=True)
        on([self._resume.click], self._resume_run, reads, writes, once=True)
        self._manage.wire(picked, self._relist, reads, writes)

    def _lay_out(self) -> None:
        self._drawn = gr.State(_Drawn())
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        self.picker = gr.Dropdown(label="Run", interactive=True)
        self._area = ResultArea("run-area", "Opening that run…")
        with self._area.column:
            self._lay_out_run()

    def _lay_out_run(self) -> None:
        self._status = gr.HTML(elem_id="run")
        with gr.Row():
            names = ("Stop and save", "Resume", "Play this run")
            self._buttons = [gr.Button(name, interactive=False, min_width=130) for name in names]
            self._stop, self._resume, self.play = self._buttons
        self._export = Export(self._site, self.picker, "training")
        self._manage = Manage(self._site, self.picker)
        self._replay = Replay(self._site, self.picker)
        self._curves = []
        for _ in range(CURVES // 2):
            with gr.Row(elem_classes="curves"):
                self._curves += [controls.plot(), controls.plot()]
        self._results = gr.HTML(elem_id="run-results")
        self._step = gr.Dropdown([("Latest", _LATEST)], label="Read a step", interactive=True)
        self._groups = gr.HTML(elem_id="groups")

    def start(self, call: Call, config: Recipe) -> Iterator[Updates]:
        """Start a worker, if the caller may, and watch it."""
        self._site.access.check_start(call.caller, config)
        if not config.start and (source := model_source(config.model)):
            base_model_of(source)  # a mistyped name is refused before it leaves a failed run
        yield {self._status: notice("Starting the worker…", "busy")}
        try:
            run = control.launch(config)
        except InputError:
            live = active_run()  # which is why, as a rule
            yield self._select(call, run_key(live) if live else call.text(self.picker))
            raise
        self._site.access.started(call.caller, run)
        yield self._select(call, run_key(run)) | {self._site.run: run_key(run)}

    def _open(self, call: Call) -> Updates:
        linked, live = linked_key(call.text(self._site.run)), active_run()
        shown = self._select(call, linked or (run_key(live) if live else call.text(self.picker)))
        if linked and self.picker in shown and shown[self.picker]["value"] != linked:
            controls.warn_of_unknown_run()
            shown[self._site.run] = ""
        return shown

    def _relist(self, call: Call) -> Updates:
        updates = self._select(call, call.text(self.picker))
        return updates | {self._site.run: updates[self.picker]["value"]}

    def _pick_run(self, call: Call) -> Updates:
        return self._choose_run(call) | {self._site.run: call.text(self.picker)}

    def _stop_run(self, call: Call) -> Iterator[Updates]:
        run = known_run(call[self.picker])
        self._site.access.check_control(call.caller, run)
        yield {self._stop: gr.update(interactive=False, value="Saving…")}
        control.stop(run)
        yield self._choose_run(call)

    def _resume_run(self, call: Call) -> Updates:
        run = known_run(call[self.picker])
        self._site.access.check_control(call.caller, run)
        control.relaunch(run)
        return self._choose_run(call)

    def _select(self, call: Call, key: str) -> Updates:
        choices = [(line["label"], key) for key, line in run_lines().items()]
        if not choices:
            return {self._status: notice("There is no run yet. Press Start training.")}
        picker = controls.offer(choices, key)
        return {self.picker: picker} | self._choose_run(call.having({self.picker: picker["value"]}))

    def _choose_run(self, call: Call) -> Updates:
        fresh = {self._drawn: _Drawn(), self._step: _LATEST, **self._replay.unpinned()}
        updates = self._replay.unpinned() | self._watch(call.having(fresh))
        updates[self._step]["value"] = _LATEST
        return updates

    def _watch(self, call: Call) -> Updates:
        try:
            return self._draw(call, listed_run(call[self.picker]))
        except InputError as error:  # it is damaged, or has been deleted
            return {
                self._status: notice(call.caller.told(for_the_page(error)), "bad"),
                self._timer: gr.Timer(active=False),
                self._step: gr.update(choices=[("Latest", _LATEST)]),
                self._drawn: _Drawn(),
                **dict.fromkeys((self._results, self._groups), ""),
                **{button: gr.update(interactive=False) for button in self._buttons},
                **{plot: gr.update(visible=False) for plot in self._curves},
                **self._replay.hidden(),
                **self._export.show(call, None),
            }

    def _draw(self, call: Call, run: Run) -> Updates:
        status, metrics, validations = run.status(), run.metrics(), run.validations()
        config, running = run.config(), status == "running"
        readable = call.caller.may_read(run)
        usable = readable and run.adapter.is_dir()
        playable = config.env in environment_names() and run.path != EXAMPLE_RUN
        shown = run_status(run, call.caller, metrics, validations)
        now = (run, status, len(metrics), len(validations), len(run.replays()))
        if now == call[self._drawn].source:
            return {self._status: shown}
        figures = (seal_curves if config.stage.kind == "seal" else training_curves)(
            metrics, validations
        )
        steps = [(f"Step {row['step']}", row["step"]) for row in run.steps()]
        if not (steps or running or config.stage.kind == "seal"):
            figures = figures[:1]  # the warm-up's
        results = ""
        if status == "finished":
            report = run_report(run) if readable else closing_report(run).without_rows()
            report = report.reworded(partial(call.caller.told, known=config.model))
            results = conclusion(report) + tables(report)
        return {
            self._status: shown,
            self._timer: gr.Timer(active=running),
            self._stop: gr.update(interactive=running, value="Stop and save"),
            self._resume: gr.update(interactive=status not in ("running", "finished")),
            self.play: gr.update(interactive=usable, visible=playable),
            **self._export.show(call, run if readable else None),
            self._step: gr.update(choices=[("Latest", _LATEST), *steps]),
            self._results: results,
            **self._replay.show(call, run),
            **self._redraw(call[self._drawn], now, figures),
            **(self._read_step(call) if call[self._step] == _LATEST else {}),
        }

    def _redraw(self, before: _Drawn, source: object, figures: Sequence[go.Figure]) -> Updates:
        """Send only the charts that have changed."""
        charts = [hash(figure.to_json()) for figure in figures]
        updates: Updates = {plot: gr.update(visible=False) for plot in self._curves[len(charts) :]}
        for place, (figure, chart) in enumerate(zip(figures, charts, strict=True)):
            if chart not in before.charts[place : place + 1]:
                updates[self._curves[place]] = gr.update(visible=True, value=figure)
        return {**updates, self._drawn: _Drawn(source, charts)}

    def _read_step(self, call: Call) -> Updates:
        run = known_run(call[self.picker])
        if not call.caller.may_read(run):
            return {self._groups: notice(call.caller.refusal())}
        step = controls.whole_number(call[self._step] or len(run.steps()), "The step")
        if run.config().stage.kind == "seal":
            return {self._groups: render("edits", step=step, edits=run.edits(step))}
        if not step and run.status() != "running":
            return {self._groups: notice("This run took no GRPO step, so it has no groups.")}
        return {self._groups: render("groups", step=step, episodes=run.episodes(step))}
