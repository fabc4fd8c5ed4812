"""From a file to a shorter model in one flow: estimate, start, watch, decide and download."""

import json
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import gradio as gr

from polymath.errors import InputError
from polymath.results.run_report import run_report
from polymath.runs import control
from polymath.runs.folder import Run
from polymath.runs.presets import DEFAULT_MINUTES
from polymath.runs.recipe import Recipe, nested
from polymath.runs.storage import Row, write_json
from polymath.serving.access import VISITOR_MINUTES
from polymath.serving.examples import sample_file
from polymath.serving.players import known_runs, linked_key, run_key
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.figures.curves import progress_curves, supervised_curve
from polymath.ui.figures.results import accuracy_against_share
from polymath.ui.markup import notice, render
from polymath.ui.report import charts, conclusion, tables
from polymath.ui.run_status import run_status
from polymath.ui.site import Call, OwnTasks, Site, Updates
from polymath.ui.tabs.export import Export
from polymath.ui.tabs.your_tasks import YourTasks
from polymath.ui.uploads import PrivateFile

_SECONDS_BETWEEN_LOOKS = 2
_OWN_FILE = "train on their own file, only on the sample"
_PROBING = "Trying the base model on a few training tasks. This takes about a minute."


class Shorten:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self.tasks = YourTasks(site)
        self._lay_out()
        asked = [site.own_tasks, self._minutes, self._model]
        planned = [self._planning, self._estimate, self._start, self._probed, self._command]
        planned += [self._minutes]
        watching = [site.run, self._mine, self._drawn, *self._export.reads]
        watched = [self._watching, self._status, self._stop, self._curve, self._deciding]
        watched += [self._decision, self._chart, self._timer, self._drawn, self._mine]
        watched += [self._handover, self._tables, *self._export.writes]
        on = site.on
        controls.reveal("estimate", self._confirm)
        on([self._confirm.click], self._estimate_run, asked, planned, lane="long", once=True)
        on([self.tasks.changed], self._offer, asked, planned)
        on([self._minutes.input, self._model.input], self._withdraw, asked, planned[1:-1])
        started = [site.run, self._estimate, self._start, *watched]
        starting = [*asked, self._probed, *watching]
        on([self._start.click], self._start_run, starting, started, lane="long", once=True)
        on([tab.select, self._timer.tick, site.admin_token.submit], self._watch, watching, watched)
        on([self._stop.click], self._stop_run, watching, watched, once=True)

    def _lay_out(self) -> None:
        self._drawn = gr.State(None)
        self._probed = gr.State(None)  # the estimate's file and options, and what it found
        self._mine = self._site.remembered("shortened", "")  # the key of the run last shown here
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        with gr.Column(visible=False) as self._planning:
            controls.step(
                3,
                "See the estimate, and start",
                "If the columns are right. The run goes on if you close the page.",
            )
            with gr.Row(elem_classes="toolbar"):
                self._minutes = gr.Number(DEFAULT_MINUTES, label="Minutes", min_width=110)
                self._model = gr.Textbox(
                    label="Model", placeholder="Chosen for you, or a Hub id", scale=2, min_width=200
                )
                self._confirm = gr.Button("Estimate the run", variant="primary", min_width=140)
            self._estimate = gr.HTML(elem_id="estimate")
            self._start = gr.Button("Start", variant="primary", visible=False)
            self._command = controls.command_box("shorten-command")
        with gr.Column(visible=False) as self._watching:
            controls.step(4, "Watch it train", "The Training tab has every curve, and Resume.")
            self._status = gr.HTML(elem_id="shorten-run")
            self._stop = gr.Button("Stop and save", visible=False)
            self._curve = controls.plot(visible=False)
        with gr.Column(visible=False) as self._deciding:
            controls.step(5, "Read the decision", "The Results tab has the replies that changed.")
            self._decision = gr.HTML(elem_id="shorten-decision")
            self._handover = controls.plot(visible=False, elem_id="shorten-handover")
            self._chart = controls.plot(visible=False, elem_id="shorten-chart")
            self._tables = gr.HTML(elem_id="shorten-tables")
            controls.step(6, "Download the model", "GGUF runs in llama.cpp and Ollama.")
            self._export = Export(self._site, self._mine, "shorten")

    def _offer(self, call: Call) -> Updates:
        own = call[self._site.own_tasks]
        minutes = VISITOR_MINUTES if own and _is_sample(own) else DEFAULT_MINUTES
        updates: Updates = {self._planning: gr.update(visible=bool(own)), self._minutes: minutes}
        updates |= self._withdraw(call.having(updates))
        if own and not (call.caller.admin or _is_sample(own)):
            updates[self._estimate] = notice(call.caller.refusal(_OWN_FILE), "warn")
        return updates

    def _withdraw(self, call: Call) -> Updates:
        """An estimate holds only for the file and the settings that it was made from."""
        hidden = {self._estimate: "", self._start: gr.update(visible=False), self._probed: None}
        return hidden | self._describe(call)

    def _options(self, call: Call) -> list[str]:
        own, model = self._site.uploaded(call), call.text(self._model).strip()
        minutes = Recipe.from_json(nested({"minutes": call[self._minutes] or 0})).minutes
        options = ["--minutes", f"{minutes:g}", *(["--model", model] if model else [])]
        return options + [w for pair in own.columns.items() for w in ("--column", "=".join(pair))]

    def _describe(self, call: Call) -> Updates:
        try:
            words = ["polymath", "shorten", self._site.uploaded(call).path.name]
            return {self._command: shlex.join([*words, *self._options(call)])}
        except InputError:
            return {self._command: ""}

    def _allowed(self, call: Call) -> list[str]:
        """The command's options, if this caller may run it now."""
        options = self._options(call)
        if not _is_sample(self._site.uploaded(call)):
            call.caller.require_admin(_OWN_FILE)
        if options != ["--minutes", str(VISITOR_MINUTES)]:
            call.caller.require_admin(f"choose a model, or other than {VISITOR_MINUTES} minutes")
        self._site.access.check_disk(call.caller)
        control.check_none_training()
        return options

    def _estimate_run(self, call: Call) -> Iterator[Updates]:
        own = self._site.uploaded(call)
        yield {self._estimate: notice(_PROBING, "busy"), self._start: gr.update(visible=False)}
        try:
            options = tuple(self._allowed(call))
            found = _dry_run(own.path, options) if call.caller.admin else _sample_dry_run(options)
        except InputError as error:
            yield {self._estimate: notice(call.caller.told(for_the_page(error)), "bad")}
            return
        ready = found["probe"]["learnable"]
        yield {
            self._estimate: render("estimate", **found),
            self._start: gr.update(visible=ready),
            self._probed: (own.path, options, found),
        }

    def _start_run(self, call: Call) -> Iterator[Updates]:
        options, own = self._allowed(call), self._site.uploaded(call)
        file = PrivateFile(own.path.name)  # the page may be closed before the run has its copy
        file.path.write_bytes(own.path.read_bytes())
        path, estimated, found = call[self._probed] or (None, (), {})
        if (path, estimated) == (own.path, tuple(options)):
            probed = PrivateFile("probe.json")
            write_json(probed.path, found)
            options += ["--probe", str(probed.path)]
        yield {self._estimate: notice("Starting.", "busy")}
        try:
            run = control.launch_shorten([str(file.path), *options])
        except InputError as error:
            yield {self._estimate: notice(call.caller.told(for_the_page(error)), "bad")}
            return
        self._site.access.started(call.caller, run)
        started = {
            self._site.run: run_key(run),
            self._estimate: "",
            self._start: gr.update(visible=False),
        }
        yield started | self._watch(call.having(started))

    def _stop_run(self, call: Call) -> Updates:
        if run := self._run(call):
            self._site.access.check_control(call.caller, run)
            control.stop(run)
        return self._watch(call)

    def _run(self, call: Call) -> Run | None:
        """The linked run or, if that is of another kind, the one that this browser last showed."""
        keys = (linked_key(call.text(self._site.run)), call.text(self._mine))
        runs = filter(None, map(known_runs().get, keys))
        return next(
            (run for run in runs if run.config().evaluation.decide and call.caller.may_read(run)),
            None,
        )

    def _watch(self, call: Call) -> Updates:
        run = self._run(call)
        status = run and run.status()
        updates: Updates = {
            self._watching: gr.update(visible=bool(run)),
            self._deciding: gr.update(visible=status == "finished"),
            self._stop: gr.update(visible=status == "running"),
            self._timer: gr.Timer(active=status == "running"),
        }
        if not run:
            return updates | {self._drawn: None}
        steps, validations = run.steps(), run.validations()
        checks = run.warmup_validations()
        now = (run, status, len(steps), len(validations), len(checks))
        shown = run_status(run, call.caller, run.metrics(), validations)
        if now == call[self._drawn]:
            return {self._status: shown}
        curve = supervised_curve(checks, validations, run.config().warmup.steps) if checks else None
        curve = progress_curves(steps, validations, len(steps)) if steps else curve
        updates |= {
            self._drawn: now,
            self._mine: run_key(run),
            self._status: shown,
            self._curve: gr.update(visible=curve is not None, value=curve),
            **self._export.show(call, run),
        }
        if status == "finished":
            report = run_report(run).reworded(call.caller.told)
            updates[self._decision] = conclusion(report)
            updates[self._tables] = tables(report)
            curve = accuracy_against_share(report.handover) if report.handover else None
            updates[self._handover] = gr.update(visible=curve is not None, value=curve)
            updates[self._chart] = gr.update(visible=True, value=charts(report)[0])
        return updates


def _is_sample(own: OwnTasks) -> bool:
    same = own.path.name == sample_file().name and not own.columns
    return same and own.path.read_bytes() == sample_file().read_bytes()


def _dry_run(file: Path, options: Sequence[str]) -> Row:
    """In a process of its own, whose memory is given back afterwards."""
    arguments = ["shorten", str(file), *options, "--dry-run", "--json"]
    process = control.command(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    printed, told = process.communicate()
    if process.returncode:
        last = told.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(last.removeprefix("Error: ") or "The estimate was killed. Try again.")
    found: Row = json.loads(printed)
    return found


@cache
def _sample_dry_run(options: tuple[str, ...]) -> Row:
    """Once for all visitors."""
    return _dry_run(sample_file(), options)
