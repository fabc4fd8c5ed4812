"""From a file to a run: name its terms, see the estimate, and start."""

import json
import secrets
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import gradio as gr

from polymath.errors import InputError
from polymath.runs import control
from polymath.runs.home import new_run
from polymath.runs.presets import DEFAULT_MINUTES
from polymath.runs.recipe import Recipe, nested
from polymath.runs.storage import Row, write_json
from polymath.serving.access import VISITOR_MINUTES
from polymath.serving.examples import sample_file
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.markup import notice, render
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates
from polymath.ui.tabs.shorten_run import ShortenRun
from polymath.ui.tabs.your_tasks import YourTasks
from polymath.ui.uploads import PrivateFile

_OWN_FILE = "train on their own file, only on the sample"
_PROBING = "Trying the base model on a few training tasks. This takes about a minute."


class Shorten:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self.tasks = YourTasks(site)
        self._probed = gr.State(None)  # the estimate's arguments, and what it found
        self._tested = gr.State(None)  # the task file, and the test file that was given for it
        self._offered = gr.State(None)  # the file that the controls were last set for
        self._lay_out()
        self._run = ShortenRun(site, tab, self.tasks.example)
        self._wire()

    def _lay_out(self) -> None:
        with gr.Column(visible=False) as self._planning:
            controls.step("3. See the estimate, and start", "It goes on if you close the page.")
            with gr.Accordion("A teacher or a test file", open=False) as self._more, gr.Row():
                with gr.Column(min_width=300):
                    self._teacher = gr.Textbox(
                        label="Teacher",
                        placeholder="openai:MODEL@URL or hf:ID",
                        info="It answers the rows that have no answer. An endpoint's key is the "
                        "server's POLYMATH_POLICY_KEY.",
                    )
                    self._prompt = gr.Textbox(
                        label="Instructions for the task",
                        info="A teacher gets them, and the tuned model then does without.",
                        lines=2,
                    )
                with gr.Column(min_width=300):
                    self._test = controls.upload("Test file", height=130, elem_id="test-upload")
                    self._untest = gr.Button(visible=False)
            with gr.Row(elem_classes="toolbar"):
                self._minutes = gr.Number(DEFAULT_MINUTES, label="Minutes", min_width=110)
                self._model = gr.Textbox(
                    label="Model", placeholder="Chosen for you, or a Hub id", scale=2, min_width=200
                )
                self._confirm = gr.Button("Estimate the run", variant="primary", min_width=140)
            self._area = ResultArea("estimate-area", "Press Estimate the run for these settings.")
            with self._area.column:
                self._estimate = gr.HTML(elem_id="estimate")
                self._start = gr.Button("Start", variant="primary", visible=False)
            self._command = controls.command_box("shorten-command")

    def _wire(self) -> None:
        site, on = self._site, self._site.on
        typed: list[Any] = [self._minutes, self._model, self._teacher, self._prompt]
        site.tie(self._area, [site.upload, *typed], [self._estimate])
        asked = [site.upload, *typed, self.tasks.file, self.tasks.columns, self._tested]
        estimated = [self._estimate, self._start, self._probed]
        controls.reveal("estimate", self._confirm)
        on([self._confirm.click], self._estimate_run, asked, estimated, lane="long", once=True)
        offered = [self._planning, self._more, self._minutes, self._untest, self._offered]
        reads = [*asked, site.own_tasks, self.tasks.usable, self._offered]
        on([site.upload.change], self._offer, reads, [*offered, *estimated, self._command])
        on([box.change for box in typed], self._describe, asked, [self._command])
        tested = [self._tested, site.upload]
        reads = [self.tasks.file, self._test]
        on([self._test.upload], self._take_test, reads, [*tested, self._test], lane="upload")
        on([self._untest.click], self._drop_test, [], tested)
        reads, writes = [*asked, self._probed, *self._run.reads], [*estimated, *self._run.writes]
        controls.reveal("shorten-run", self._start)
        on([self._start.click], self._start_run, reads, writes, once=True)

    def _offer(self, call: Call) -> Updates:
        file, test = call[self.tasks.file], self._test_file(call)
        allowed = not file or call.caller.admin or self._is_sample(call)
        updates: Updates = {
            self._planning: gr.update(visible=bool(call[self.tasks.usable])),
            self._untest: gr.update(visible=bool(test), value=f"Remove {test and test.path.name}"),
            self._estimate: "" if allowed else notice(call.caller.refusal(_OWN_FILE), "warn"),
            self._start: gr.update(visible=False),
            self._offered: file,
        }
        if file is not call[self._offered]:
            updates[self._more] = gr.update(open=not call[self._site.own_tasks])
            if file and self._is_sample(call):
                updates[self._minutes] = VISITOR_MINUTES
            elif call[self._minutes] == VISITOR_MINUTES:
                updates[self._minutes] = DEFAULT_MINUTES
        return updates | self._describe(call.having(updates))

    def _take_test(self, call: Call) -> Iterator[Updates]:
        yield {self._test: None}
        test = PrivateFile.uploaded(call.text(self._test))
        call.caller.require_admin("name a test file")
        yield {self._tested: (call[self.tasks.file], test), self._site.upload: secrets.token_hex(4)}

    def _drop_test(self, call: Call) -> Updates:
        return {self._tested: None, self._site.upload: secrets.token_hex(4)}

    def _test_file(self, call: Call) -> PrivateFile | None:
        file, test = call[self._tested] or (None, None)
        return test if file is call[self.tasks.file] else None

    def _files(self, call: Call) -> list[Path]:
        """The tasks, and then any test file."""
        if not call[self.tasks.file]:
            raise InputError("Upload a task file first.")
        return [file.path for file in (call[self.tasks.file], self._test_file(call)) if file]

    def _is_sample(self, call: Call) -> bool:
        path = self._files(call)[0]
        same = path.name == sample_file().name and not call[self.tasks.columns]
        return same and path.read_bytes() == sample_file().read_bytes()

    def _options(self, call: Call) -> list[str]:
        minutes = Recipe.from_json(nested({"minutes": call[self._minutes] or 0})).minutes
        boxes = {
            "--model": self._model,
            "--teacher": self._teacher,
            "--system-prompt": self._prompt,
        }
        pairs = [("--minutes", f"{minutes:g}")]
        pairs += [(flag, text) for flag, box in boxes.items() if (text := call.text(box).strip())]
        for field, name in call[self.tasks.columns].items():
            pairs.append(("--sheet", name) if field == "sheet" else ("--column", f"{field}={name}"))
        return [word for pair in pairs for word in pair]

    def _describe(self, call: Call) -> Updates:
        try:
            words = _arguments([Path(file.name) for file in self._files(call)], self._options(call))
        except InputError:
            return {self._command: ""}
        return {self._command: shlex.join(["polymath", "shorten", *words])}

    def _allowed(self, call: Call) -> list[str]:
        """The command's options, if this caller may run it now."""
        options = self._options(call)
        if not self._is_sample(call):
            call.caller.require_admin(_OWN_FILE)
        if options != ["--minutes", str(VISITOR_MINUTES)]:
            call.caller.require_admin(
                f"choose a model, a teacher, instructions, or other than {VISITOR_MINUTES} minutes"
            )
        self._site.access.check_disk(call.caller)
        control.check_none_training()
        return options

    def _estimate_run(self, call: Call) -> Iterator[Updates]:
        files = self._files(call)
        yield {self._estimate: notice(_PROBING, "busy"), self._start: gr.update(visible=False)}
        try:
            arguments = _arguments(files, self._allowed(call))
            found = _dry_run(arguments) if call.caller.admin else _sample_dry_run()
        except InputError as error:
            yield {self._estimate: notice(call.caller.told(for_the_page(error)), "bad")}
            return
        ready = "teacher_calls" in found or found["probe"]["learnable"]
        named = " and ".join(file.name for file in files)
        yield {
            self._estimate: render("estimate", files=named, **found),
            self._start: gr.update(visible=ready),
            self._probed: (arguments, found),
        }

    def _start_run(self, call: Call) -> Iterator[Updates]:
        options, files = self._allowed(call), self._files(call)
        estimated, found = call[self._probed] or ((), {})
        if estimated == _arguments(files, options) and "probe" in found:
            probed = PrivateFile("probe.json")
            write_json(probed.path, found)
            options += ["--probe", str(probed.path)]
        # The page may be closed, and its files deleted, before the run has its own.
        copies = [*map(PrivateFile.copy_of, files)]
        run, hidden = new_run("shorten"), {self._start: gr.update(visible=False)}
        yield {self._estimate: notice("Starting.", "busy"), **hidden, **self._run.expect(run)}
        try:
            control.launch_shorten(run, _arguments([copy.path for copy in copies], options))
        except InputError as error:
            refusal = notice(call.caller.told(for_the_page(error)), "bad")
            yield {self._estimate: refusal, **self._run.stop_expecting()}
            return
        self._site.access.started(call.caller, run)
        yield {self._estimate: "", **self._run.follow(call, run)}


def _arguments(files: Sequence[Path], options: Sequence[str]) -> list[str]:
    tasks, *test = map(str, files)
    return [tasks, *(["--test", *test] if test else []), *options]


def _dry_run(arguments: Sequence[str]) -> Row:
    """In a process of its own, whose memory is given back afterwards."""
    line = ["shorten", *arguments, "--dry-run", "--json"]
    process = control.command(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    printed, told = process.communicate()
    if process.returncode:
        last = told.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(last.removeprefix("Error: ") or "The estimate was killed. Try again.")
    found: Row = json.loads(printed)
    return found


@cache
def _sample_dry_run() -> Row:
    """Once for all visitors."""
    return _dry_run([str(sample_file()), "--minutes", str(VISITOR_MINUTES)])
