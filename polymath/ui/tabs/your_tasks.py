"""Upload a task file, see how it was read and whether its reward holds, and train on it."""

import csv
from collections.abc import Iterator
from typing import Any

import gradio as gr

from polymath.analysis.audit import audit
from polymath.analysis.task_set import preview, sizes, too_small
from polymath.core.display import Table
from polymath.core.task import Settings
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.files.record import Caution
from polymath.files.splits import with_tasks
from polymath.files.tasks import read_tasks
from polymath.serving.routes import MAX_BODY_BYTES
from polymath.ui import controls
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, OwnTasks, Site, Updates
from polymath.ui.uploads import PrivateFile

_SHOWN_PER_SPLIT = 4
_AUDITED = 200  # tasks
_SAMPLE_ROWS = 200
_WELCOME = (
    "Bring a file of questions and answers. You will see how it was read and whether the reward "
    "can be gamed on it, and can then train a model to answer it briefly."
)
_EXAMPLE = Table(
    "A file needs the first two columns. Names such as prompt, problem and target work too.",
    ("question", "answer", "context", "difficulty"),
    (
        ("Who wrote Frankenstein?", '["Mary Shelley", "Mary Godwin"]', "", ""),
        ("When does the shop close?", "6 pm", "We are open from 9 am to 6 pm.", "easy"),
    ),
)


class YourTasks:
    def __init__(self, site: Site) -> None:
        self._site = site
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._file = gr.File(
                    label=f"CSV, JSON, JSONL, XLSX or Parquet, to {MAX_BODY_BYTES >> 20} MB",
                    height=170,
                    elem_id="task-upload",
                )
                sample = gr.Button("Try a sample file")
                self._env = controls.environment_picker(
                    controls.environments(lambda env: env.read_task)
                )
                self.train = gr.Button("Train on these tasks", variant="primary", interactive=False)
                self.attack = gr.Button("Attack their reward", interactive=False)
            with gr.Column(scale=3, min_width=330):
                welcome = render("blocks", notices=[(_WELCOME, "plain")], blocks=[_EXAMPLE])
                self._reading = gr.HTML(welcome, elem_id="reading")
                self._audit = gr.HTML(elem_id="own-audit")
        self._kept = gr.State(None, delete_callback=lambda file: file and file.discard())
        reads: list[Any] = [self._env, self._kept]
        writes = [self._kept, site.own_tasks, self._reading, self._audit, self.train, self.attack]
        controls.reveal("reading", sample)
        uploaded = ([*reads, self._file], [*writes, self._file])
        site.on([self._file.upload], self._upload, *uploaded, lane="upload")
        site.on([sample.click], self._try_sample, reads, writes, lane="upload")
        site.on([self._env.input], self._read, reads, writes, lane="upload")

    def _upload(self, call: Call) -> Iterator[Updates]:
        yield {self._file: None}  # ready for another file, even if this one is refused
        yield from self._replace(call, PrivateFile.uploaded(call.text(self._file)))

    def _try_sample(self, call: Call) -> Iterator[Updates]:
        file, math = PrivateFile("sample_word_problems.csv"), get_environment("math")
        rows = [(t.question, math.answer_key(t)) for t in math.tasks("train")[:_SAMPLE_ROWS]]
        with file.path.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows([("question", "answer"), *rows])
        yield from self._replace(call, file)

    def _replace(self, call: Call, file: PrivateFile) -> Iterator[Updates]:
        if previous := call[self._kept]:
            previous.discard()
        yield from self._read(call.having({self._kept: file}))

    def _read(self, call: Call) -> Iterator[Updates]:
        env, file, notes = get_environment(call[self._env]), call[self._kept], list[str]()
        if not file:
            return
        busy = notice(f"Reading {file.path.name}…", "busy")
        yield {self._kept: file, self._reading: busy, self._audit: "", **self._offer(None)}
        try:
            tasks = read_tasks(env, file.path, notes.append)
            self._site.access.check_tasks(call.caller, tasks)
            own = with_tasks(env, tasks)
        except InputError as error:
            yield {self._reading: render("blocks", notices=[(error, "bad")], blocks=[_EXAMPLE])}
            return
        tones = ["warn" if isinstance(note, Caution) else "plain" for note in notes]
        notices = [(f"{file.path.name}: {sizes(own)}.", "plain" if "warn" in tones else "good")]
        notices += zip(notes, tones, strict=True)
        notices += [(warning, "warn") for warning in [too_small(own)] if warning]
        blocks = [preview(own, _SHOWN_PER_SPLIT)]
        yield {
            self._reading: render("blocks", notices=notices, blocks=blocks),
            self._audit: notice("Playing every family of attacks on them…", "busy"),
            **self._offer(OwnTasks(own, file.path)),
        }
        yield {self._audit: render("audit", audits=[audit(own, Settings(), sample=_AUDITED)])}

    def _offer(self, tasks: OwnTasks | None) -> Updates:
        buttons = (self.train, self.attack)
        usable = {button: gr.update(interactive=bool(tasks)) for button in buttons}
        return {self._site.own_tasks: tasks, **usable}
