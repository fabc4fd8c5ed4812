"""Start, watch, stop and resume runs. All that it shows is read from the run's folder."""

import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gradio as gr

from polymath.analysis.diagnosis import diagnose
from polymath.analysis.run_results import result_blocks
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.runs import control
from polymath.runs.config import DEFAULT_PRESET, PRESETS, TRACKERS, RunConfig, configure
from polymath.runs.folder import Run
from polymath.runs.home import active_run, is_bundled
from polymath.serving.players import known_run, known_runs, run_key
from polymath.ui import controls
from polymath.ui.figures.curves import CURVES, training_curves
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, Site, Updates

_SECONDS_BETWEEN_LOOKS = 1.5
_LATEST = 0  # in the step picker


class Training:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._drawn = gr.State(None)  # what the curves were last drawn from
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._lay_out_settings()
            with gr.Column(scale=3, min_width=330):
                self._lay_out_run()
        self._wire(tab)

    def _lay_out_settings(self) -> None:
        self._env = controls.environment_picker(controls.environments())
        self._preset = gr.Dropdown(
            list(PRESETS),
            value=DEFAULT_PRESET,
            label="Preset",
            info=PRESETS[DEFAULT_PRESET].summary,
        )
        self._rules = controls.rules_picker()
        with gr.Row():
            steps = configure(self._env.value).steps
            self._steps = gr.Number(steps, label="GRPO steps", min_width=120)
            self._seed = gr.Number(0, label="Seed", min_width=120)
        self._use_weights = gr.Checkbox(
            label="Use the weights saved in Reward Audit", visible=False
        )
        with gr.Accordion("More settings", open=False):
            self._tighten = gr.Checkbox(label="Tighten the token limit as it succeeds")
            self._model = gr.Textbox(
                label="Model", placeholder="The preset's, or a Hub id or folder"
            )
            self._llm = gr.Checkbox(label="Let the LLM judge decide the reward")
            self._trackers = gr.CheckboxGroup(list(TRACKERS), label="Also report to")
        self._start = gr.Button("Start training", variant="primary")
        self._command = gr.Textbox(
            label="The same from a terminal",
            interactive=False,
            lines=2,
            buttons=["copy"],
            elem_id="command",
        )

    def _lay_out_run(self) -> None:
        self.picker = gr.Dropdown(label="Run", interactive=True)
        self._status = gr.HTML(elem_id="run")
        with gr.Row():
            self._stop = gr.Button("Stop and save", interactive=False, min_width=130)
            self._resume = gr.Button("Resume", interactive=False, min_width=130)
            self.play = gr.Button("Play this run", interactive=False, min_width=130)
            self._export = gr.Button("Export adapter", interactive=False, min_width=130)
        self._exported = gr.HTML(elem_id="export")
        self._download = gr.DownloadButton("Download the export", visible=False)
        self._curves = []
        for _ in range(CURVES // 2):
            with gr.Row(elem_classes="curves"):
                self._curves += [controls.plot(), controls.plot()]
        self._results = gr.HTML(elem_id="run-results")
        self._step = gr.Dropdown(
            [("Latest", _LATEST)], label="Read a step's groups", interactive=True
        )
        self._groups = gr.HTML(elem_id="groups")

    def _wire(self, tab: gr.Tab) -> None:
        site, on = self._site, self._site.on
        boxes = [self._env, self._preset, self._rules, self._steps, self._seed, self._use_weights]
        boxes += [self._tighten, self._model, self._llm, self._trackers]
        settings = [*boxes, site.weights]
        watched = [self.picker, self._step, self._drawn]
        views = [*watched, self._timer, self._status, *self._curves, self._results, self._groups]
        views += [self._stop, self._resume, self.play, self._export]
        described = [self._command, self._use_weights]
        on([tab.select, *(box.change for box in boxes)], self._describe, settings, described)
        on(
            [self._env.input, self._preset.input],
            self._choose_preset,
            boxes,
            [self._steps, self._preset],
        )
        on([tab.select], self._open, watched, views)
        on([self._timer.tick], self._watch, watched, views[1:])
        on([self.picker.input], self._choose_run, watched, views[1:])
        on([self._step.input], self._read_step, watched, [self._groups])
        on([self._start.click], self._start_run, [*settings, *watched], views, once=True)
        on([self._stop.click], self._stop_run, watched, views, once=True)
        on([self._resume.click], self._resume_run, watched, views, once=True)
        exported = [self._exported, self._download]
        on([self._export.click], self._export_run, watched, exported, lane="long", once=True)

    def _config(self, call: Call) -> RunConfig:
        env = get_environment(call[self._env]).name
        return configure(
            env,
            call.text(self._preset),
            rules=call[self._rules],
            steps=controls.whole_number(call[self._steps], "The number of steps"),
            seed=controls.whole_number(call[self._seed], "The seed"),
            weights=call[self._site.weights].get(env) if call[self._use_weights] else None,
            tighten=bool(call[self._tighten]),
            model=call.text(self._model).strip() or None,
            judge="llm" if call[self._llm] else None,
            report_to=tuple(call[self._trackers] or ()),
        )

    def _describe(self, call: Call) -> Updates:
        try:
            command = shlex.join(["polymath", *self._config(call).arguments()])
        except InputError as error:
            command = f"# {error}"
        saved = call[self._env] in call[self._site.weights]
        return {self._command: command, self._use_weights: gr.update(visible=saved)}

    def _choose_preset(self, call: Call) -> Updates:
        config = configure(call.text(self._env), call.text(self._preset))
        return {
            self._steps: config.steps,
            self._preset: gr.update(info=PRESETS[config.preset].summary),
        }

    def _open(self, call: Call) -> Updates:
        live = active_run()
        return self._select(call, call[self.picker] or (live and run_key(live)))

    def _start_run(self, call: Call) -> Iterator[Updates]:
        config = self._config(call)
        self._site.access.check_start(call.caller, config)
        yield {self._status: notice("Starting the worker…", "busy")}
        try:
            run = control.launch(config)
        except InputError:
            yield self._open(call)
            raise
        self._site.access.started(call.caller, run)
        yield self._select(call, run_key(run))

    def _stop_run(self, call: Call) -> Iterator[Updates]:
        run = known_run(call[self.picker])
        self._site.access.check_control(call.caller, run)
        yield {self._stop: gr.update(interactive=False), self._status: notice("Saving…", "busy")}
        control.stop(run)
        yield self._select(call, call[self.picker])

    def _resume_run(self, call: Call) -> Updates:
        run = known_run(call[self.picker])
        self._site.access.check_control(call.caller, run)
        control.relaunch(run)
        return self._select(call, call[self.picker])

    def _export_run(self, call: Call) -> Iterator[Updates]:
        run = known_run(call[self.picker])
        checking = notice("Exporting, and checking it with stock transformers…", "busy")
        yield {self._exported: checking, self._download: gr.update(visible=False)}
        from polymath.training.export import describe, export  # brings PyTorch

        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / run.name
            try:
                report = export(run, folder)
            except BaseException:
                yield {self._exported: ""}
                raise
            archive = shutil.make_archive(str(folder), "zip", folder)
            yield {
                self._exported: notice(
                    describe(report), "warn" if report["same_as_base"] else "good"
                ),
                self._download: gr.update(
                    value=archive, visible=True, label=f"Download {run.name}.zip"
                ),
            }

    def _select(self, call: Call, key: str | None) -> Updates:
        choices = [(run_label(run), key) for key, run in known_runs().items()]
        picker = controls.offer(choices, key)
        if not choices:
            return {self._status: notice("There is no run yet. Press Start training.")}
        return {
            self.picker: picker,
            **self._choose_run(call.having({self.picker: picker["value"]})),
        }

    def _choose_run(self, call: Call) -> Updates:
        updates = self._watch(call.having({self._drawn: None, self._step: _LATEST}))
        updates[self._step]["value"] = _LATEST
        return updates

    def _watch(self, call: Call) -> Updates:
        run = known_run(call[self.picker])
        status, metrics, validations = run.status(), run.metrics(), run.validations()
        running, trained = status == "running", run.adapter.is_dir()
        shown = render(
            "run",
            name=run_label(run),
            status=status,
            info=run.info(),
            config=run.config(),
            progress=run.progress(),
            warnings=[finding.message for finding in diagnose(metrics, validations)],
            log=run.log_tail() if status in ("failed", "interrupted") else "",
        )
        now = (run, status, len(metrics), len(validations))
        if now == call[self._drawn]:
            return {self._status: shown}
        steps = [(f"Step {m['step']}", m["step"]) for m in metrics if m["stage"] == "grpo"]
        blocks = [] if running else result_blocks(run)
        return {
            self._status: shown,
            self._drawn: now,
            self._timer: gr.Timer(active=running),
            self._stop: gr.update(interactive=running),
            self._resume: gr.update(interactive=status not in ("running", "finished")),
            self.play: gr.update(interactive=trained),
            self._export: gr.update(interactive=trained),
            self._step: gr.update(choices=[("Latest", _LATEST), *steps]),
            self._results: render("blocks", notices=(), blocks=blocks),
            **dict(zip(self._curves, training_curves(metrics, validations), strict=True)),
            **(self._read_step(call) if call[self._step] == _LATEST else {}),
        }

    def _read_step(self, call: Call) -> Updates:
        run = known_run(call[self.picker])
        latest = sum(row["stage"] == "grpo" for row in run.metrics())
        step = controls.whole_number(call[self._step] or latest, "The step")
        return {self._groups: render("groups", step=step, episodes=run.episodes(step))}


def run_label(run: Run) -> str:
    return f"{run.name} (bundled)" if is_bundled(run) else run.name
