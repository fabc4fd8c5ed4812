"""The Training tab's view of one run. All that it shows is read from the run's folder."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gradio as gr
import plotly.graph_objects as go
from gradio.utils import get_upload_folder

from polymath.analysis.decision_report import decision_blocks, run_decision
from polymath.analysis.diagnosis import diagnose
from polymath.analysis.run_results import TAUGHT, result_blocks
from polymath.envs import environment_names
from polymath.errors import InputError
from polymath.runs import control
from polymath.runs.config import RunConfig
from polymath.runs.folder import Run
from polymath.runs.home import active_run
from polymath.serving.access import PRIVATE_RUN
from polymath.serving.players import known_run, listed_run, run_key, run_label, run_lines
from polymath.ui import controls
from polymath.ui.figures.curves import CURVES, seal_curves, training_curves
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, Site, Updates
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
        self.reads = [self.picker, self._step, self._drawn, *self._replay.reads]
        views = [self._step, self._drawn, self._timer, self._status, *self._curves, self._results]
        views += [self._groups, self._stop, self._resume, self.play, self._export, self._gguf]
        views += self._replay.writes
        exported = [self._exported, self._download]
        self.writes = [self.picker, *views, *exported]
        on, reads, writes = site.on, self.reads, self.writes
        on([tab.select, site.admin_token.submit], self._open, reads, writes)
        on([self._timer.tick], self._watch, reads, views)
        on([self.picker.input], self._choose_run, reads, writes)
        on([self._step.input], self._read_step, reads, [self._groups])
        on([self._stop.click], self._stop_run, reads, writes, once=True)
        on([self._resume.click], self._resume_run, reads, writes, once=True)
        on([self._export.click], self._export_run, reads, exported, lane="long", once=True)
        on([self._gguf.click], self._export_gguf, reads, exported, lane="long", once=True)
        self._manage.wire(lambda call: self._select(call, call.text(self.picker)), reads, writes)

    def _lay_out(self) -> None:
        self._drawn = gr.State(_Drawn())
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        self.picker = gr.Dropdown(label="Run", interactive=True)
        self._status = gr.HTML(elem_id="run")
        with gr.Row():
            names = ("Stop and save", "Resume", "Play this run", "Export adapter", "Export GGUF")
            self._buttons = [gr.Button(name, interactive=False, min_width=130) for name in names]
            self._stop, self._resume, self.play, self._export, self._gguf = self._buttons
        self._exported = gr.HTML(elem_id="export")
        self._download = gr.DownloadButton("Download the export", visible=False)
        self._manage = Manage(self._site, self.picker)
        self._replay = Replay(self._site, self.picker)
        self._curves = []
        for _ in range(CURVES // 2):
            with gr.Row(elem_classes="curves"):
                self._curves += [controls.plot(), controls.plot()]
        self._results = gr.HTML(elem_id="run-results")
        self._step = gr.Dropdown([("Latest", _LATEST)], label="Read a step", interactive=True)
        self._groups = gr.HTML(elem_id="groups")

    def start(self, call: Call, config: RunConfig) -> Iterator[Updates]:
        """Start a worker, if the caller may, and watch it."""
        self._site.access.check_start(call.caller, config)
        yield {self._status: notice("Starting the worker…", "busy")}
        try:
            run = control.launch(config)
        except InputError:
            yield self._open(call)
            raise
        self._site.access.started(call.caller, run)
        yield self._select(call, run_key(run))

    def _open(self, call: Call) -> Updates:
        live = active_run()
        return self._select(call, run_key(live) if live else call.text(self.picker))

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

    def _export_gguf(self, call: Call) -> Iterator[Updates]:
        yield from self._export_run(call, "q8_0")

    def _export_run(self, call: Call, gguf: str | None = None) -> Iterator[Updates]:
        run = known_run(call[self.picker])
        call.caller.require_reader(run)
        self._site.access.check_download(call.caller, Path(get_upload_folder()))
        checking = notice("Exporting, and checking it with stock transformers…", "busy")
        yield {self._exported: checking, self._download: gr.update(visible=False)}
        from polymath.training.export import describe, export  # brings PyTorch

        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / f"{run.name}{'-gguf' * bool(gguf)}"
            try:
                report = export(run, folder, gguf=gguf)
            except Exception:
                yield {self._exported: ""}
                raise
            archive = shutil.make_archive(str(folder), "zip", folder)
            tone, label = (
                "warn" if report["same_as_base"] else "good",
                f"Download {folder.name}.zip",
            )
            yield {
                self._exported: notice(describe(report), tone),
                self._download: gr.update(value=archive, visible=True, label=label),
            }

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
        cleared = {self._exported: "", self._download: gr.update(visible=False)}
        return updates | cleared

    def _watch(self, call: Call) -> Updates:
        try:
            return self._draw(call, listed_run(call[self.picker]))
        except InputError as error:  # it is damaged, or has been deleted
            return {
                self._status: notice(call.caller.told(str(error)), "bad"),
                self._timer: gr.Timer(active=False),
                self._step: gr.update(choices=[("Latest", _LATEST)]),
                self._drawn: _Drawn(),
                **dict.fromkeys((self._results, self._groups), ""),
                **{button: gr.update(interactive=False) for button in self._buttons},
                **{plot: gr.update(visible=False) for plot in self._curves},
                **self._replay.hidden(),
            }

    def _draw(self, call: Call, run: Run) -> Updates:
        status, metrics, validations = run.status(), run.metrics(), run.validations()
        config, running, trained = run.config(), status == "running", run.adapter.is_dir()
        readable, info, progress = call.caller.may_read(run), run.info(), run.progress()
        told = partial(call.caller.told, known=config.model)
        shown = render(
            "run",
            name=run_label(run),
            status=status,
            info=info,
            model=config.model and told(config.model),
            activity=told(progress.activity),
            error=info.get("error") and (told(info["error"]) if readable else "The run failed."),
            notes=[*map(told, info["notes"])] if readable else [],
            config=config,
            tasks=config.tasks and (config.tasks if readable else "the admin's own tasks"),
            progress=progress,
            warnings=[finding.message for finding in diagnose(metrics, validations)],
            log=told(run.log_tail()) if readable and status in ("failed", "interrupted") else "",
        )
        now = (run, status, len(metrics), len(validations), len(run.replays()))
        if now == call[self._drawn].source:
            return {self._status: shown}
        figures = (seal_curves if config.method == "seal" else training_curves)(
            metrics, validations
        )
        steps = [(f"Step {row['step']}", row["step"]) for row in run.steps()]
        blocks = result_blocks(run) if status == "finished" else []
        if not readable:
            blocks = [block for block in blocks if block.title != TAUGHT]
        elif blocks and config.decide:  # it names the tasks' classes
            blocks = decision_blocks(run_decision(run))
        return {
            self._status: shown,
            self._timer: gr.Timer(active=running),
            self._stop: gr.update(interactive=running, value="Stop and save"),
            self._resume: gr.update(interactive=status not in ("running", "finished")),
            self.play: gr.update(interactive=trained and config.env in environment_names()),
            self._export: gr.update(interactive=trained),
            self._gguf: gr.update(interactive=trained),
            self._step: gr.update(choices=[("Latest", _LATEST), *steps]),
            self._results: render("blocks", notices=(), blocks=blocks),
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
            return {self._groups: notice(PRIVATE_RUN)}
        step = controls.whole_number(call[self._step] or len(run.steps()), "The step")
        if run.config().method == "seal":
            return {self._groups: render("edits", step=step, edits=run.edits(step))}
        return {self._groups: render("groups", step=step, episodes=run.episodes(step))}
