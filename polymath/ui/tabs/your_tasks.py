"""The first two steps of shortening: upload a task file, and confirm how it was read."""

import math
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import gradio as gr

from polymath.audit.driver import audit
from polymath.core.display import Table
from polymath.core.environment import Environment
from polymath.core.task import SPLITS, Settings
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.files.columns import Columns
from polymath.files.layouts import TaskRows
from polymath.files.record import Caution, ColumnError, Doubt
from polymath.files.workbook import sheet_names
from polymath.problem import Problem
from polymath.results.task_set import preview, sizes, too_small
from polymath.serving.examples import sample_file
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, OwnTasks, Site, Updates
from polymath.ui.uploads import PrivateFile

_SHOWN_PER_SPLIT = 3
_AUDITED = 60  # tasks
_FIELDS = ("sheet", "question", "answer", "context", "choices", "category")
_NO_COLUMN = "(none)"
_NO_ANSWERS = "Pick the column of answers or, if rows have none, name a teacher in step 3."
_EXAMPLE = Table(
    "A file needs a question and an answer. Names such as prompt and target work too.",
    ("question", "answer", "context"),
    (
        ("Who wrote Frankenstein?", '["Mary Shelley", "Mary Godwin"]', ""),
        ("When does the shop close?", "6 pm", "We are open from 9 am to 6 pm."),
    ),
)


class YourTasks:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.file, self._refused = (
            gr.State(None, delete_callback=lambda file: file and file.discard()) for _ in range(2)
        )
        self.columns = gr.State({})  # the columns that the person has chosen, by field
        self.usable = gr.State(False)  # whether it was read, or lacks no more than a column
        self._lay_out()
        held = [self.file, self._refused, self.columns, site.own_tasks]
        reads: list[Any] = [self._env, *held, *self._pickers.values()]
        self.writes = [*reads, self._refusal, self._anyway, self._checking, self._reading]
        self.writes += [self._preview, self._page, self._audit, self._others]
        self.writes += [site.upload, self.usable]
        controls.reveal("reading", self._sample)
        uploaded = ([*reads, self._upload_box], [*self.writes, self._upload_box])
        site.on([self._upload_box.upload], self._upload, *uploaded, lane="upload")
        site.on([self._sample.click], self._try_sample, reads, self.writes, lane="upload")
        site.on([self._anyway.click], self._use_refused, reads, self.writes, lane="upload")
        site.on([self._env.input], self._read_as_picked, reads, self.writes, lane="upload")
        picks = [site.picked(picker) for picker in self._pickers.values()]
        site.on(picks, self._name_columns, reads, self.writes, lane="upload")
        site.on([self._page.input], self._turn_page, [site.own_tasks, self._page], [self._preview])

    def _lay_out(self) -> None:
        controls.step("1. Upload a file", "A log of tool calls, or 50 or more questions.")
        with gr.Row():
            with gr.Column(min_width=330):
                label = "CSV, JSON, JSONL, XLSX or Parquet"
                self._upload_box = controls.upload(label, height=150, elem_id="task-upload")
                with gr.Row():
                    self._sample = gr.Button("Try a sample file", min_width=140)
                    self.example = gr.Button("Open a finished run", min_width=180)
            with gr.Column(scale=2, min_width=330):
                gr.HTML(render("blocks", notices=(), blocks=[_EXAMPLE]))
        self._refusal = gr.HTML(elem_id="refusal")
        self._anyway = gr.Button("Switch to that file, and name its columns", visible=False)
        with gr.Column(visible=False) as self._checking:
            controls.step("2. Check how it was read", "Correct any column that is wrong.")
            self._reading = gr.HTML(elem_id="reading")
            with gr.Accordion("Columns"), gr.Row():
                self._pickers = {
                    field: gr.Dropdown(
                        label="Sheet" if field == "sheet" else f"{field.capitalize()} column",
                        allow_custom_value=True,
                        interactive=True,
                        min_width=140,
                    )
                    for field in _FIELDS
                }
            self._preview = gr.HTML(elem_id="preview")
            self._page = controls.page_slider("Page of tasks")
            self._audit = gr.HTML(elem_id="own-audit")
            with gr.Accordion("Other uses for this file", open=False) as self._others:
                self._env = controls.environment_picker(
                    controls.environments(lambda env: env.read_task),
                    info="For these two buttons. Shortening chooses its own.",
                )
                with gr.Row():
                    self.train = gr.Button("Set up training by hand", min_width=140)
                    self.attack = gr.Button("Attack its reward", min_width=140)

    def _upload(self, call: Call) -> Iterator[Updates]:
        yield {self._upload_box: None}  # ready for another file, even if this one is refused
        yield from self._replace(call, PrivateFile.uploaded(call.text(self._upload_box)))

    def _try_sample(self, call: Call) -> Iterator[Updates]:
        yield from self._replace(call, PrivateFile.copy_of(sample_file()))

    def _replace(self, call: Call, file: PrivateFile) -> Iterator[Updates]:
        """A file that is refused leaves the good one before it in place."""
        yield {self._refusal: notice(f"Reading {file.path.name}…", "busy")}
        reading = _Reading(self._site, call, file, {}, None)
        if reading.error and (good := call[self._site.own_tasks]):
            refusal = notice(f"{reading.error} Still using {good.path.name}.", "bad")
            shown = {self._refusal: refusal, self._anyway: gr.update(visible=reading.usable)}
            yield {self._refused: file, **shown}
        else:
            yield from self._show(reading)

    def _use_refused(self, call: Call) -> Iterator[Updates]:
        if file := call[self._refused]:
            yield from self._show(_Reading(self._site, call, file, {}, None))

    def _read_as_picked(self, call: Call) -> Iterator[Updates]:
        if file := call[self.file]:
            env = get_environment(call[self._env])
            yield from self._show(_Reading(self._site, call, file, call[self.columns], env))

    def _name_columns(self, call: Call) -> Iterator[Updates]:
        if not (file := call[self.file]):
            return
        found = _Reading(self._site, call, file, call[self.columns], None).column_of()
        picked = {field: call.text(picker) or _NO_COLUMN for field, picker in self._pickers.items()}
        changed = {field: name for field, name in picked.items() if name != found[field]}
        named = call[self.columns] | {f: "" if n == _NO_COLUMN else n for f, n in changed.items()}
        if "sheet" in changed:  # which has other columns
            named = {"sheet": named["sheet"]} if named["sheet"] else {}
        yield from self._show(_Reading(self._site, call, file, named, None))

    def _show(self, reading: "_Reading") -> Iterator[Updates]:
        own, names = reading.own, [_NO_COLUMN, *reading.columns]
        pages = math.ceil(max(len(own.tasks(s)) for s in SPLITS) / _SHOWN_PER_SPLIT) if own else 1
        yield {
            self.file: reading.file,
            self._site.upload: secrets.token_hex(4),
            self.usable: reading.usable,
            self._refused: None,
            self.columns: reading.named,
            self._site.own_tasks: own and OwnTasks(own, reading.file.path, reading.named),
            self._refusal: "",
            self._anyway: gr.update(visible=False),
            self._checking: gr.update(visible=True),
            self._reading: render("blocks", notices=reading.notices(), blocks=()),
            **{
                self._pickers[field]: gr.update(choices=names, value=name)
                for field, name in reading.column_of().items()
            },
            self._pickers["sheet"]: gr.update(
                choices=[("Found for you", _NO_COLUMN), *reading.sheets],
                value=reading.column_of()["sheet"],
                visible=len(reading.sheets) > 1,
            ),
            self._preview: _preview(own, 0) if own else "",
            self._page: controls.offer_pages(pages),
            self._audit: notice("Attacking the reward on these tasks…", "busy") if own else "",
            self._others: gr.update(visible=bool(own)),
            **({self._env: own.name} if own else {}),
        }
        if reading.played:
            report = audit(reading.played, Settings(), sample=_AUDITED)
            yield {self._audit: render("own_audit", audits=[report])}

    def _turn_page(self, call: Call) -> Updates:
        if (page := controls.page_number(call[self._page])) is None:
            return {}
        return {self._preview: _preview(self._site.uploaded(call).env, page)}


class _Reading:
    """A file, read with some columns named. With no environment, by the one that suits it."""

    def __init__(
        self,
        site: Site,
        call: Call,
        file: PrivateFile,
        named: Columns,
        env: Environment[Any] | None,
    ) -> None:
        self.file, self.named, self.error, self._notes = file, named, "", list[str]()
        self.rows: TaskRows | None = None
        self.own: Environment[Any] | None = None
        self.played: Environment[Any] | None = None  # as shortening will
        self.columns: list[str] = []
        self.sheets, self._lacks_a_column = sheet_names(file.path), False
        try:
            problem = Problem(env=env.name if env else None, tasks=str(file.path), columns=named)
            self.rows = rows = problem.read(self._notes.append)
            assert rows is not None
            self.columns = rows.columns
            opened = problem.open(self._notes.append, file=rows)
            site.access.check_tasks(call.caller, opened.tasks)
            self.own, self.played = opened.game, opened.env
            if any(isinstance(note, Doubt) for note in self._notes):  # the page asks it here
                self.named = {**named, "context": rows.column_of.get("context", "")}
        except InputError as error:
            self.error = for_the_page(error)
            if isinstance(error, ColumnError):
                self.columns, self._lacks_a_column = error.columns, True

    @property
    def usable(self) -> bool:
        return bool(self.own or self._lacks_a_column or len(self.sheets) > 1)

    def column_of(self) -> dict[str, str]:
        found = {**(self.rows.column_of if self.rows else {}), **self.named}
        return {field: found.get(field) or _NO_COLUMN for field in _FIELDS}

    def notices(self) -> Sequence[tuple[str, str]]:
        if self._lacks_a_column:
            return [(self.error, "warn"), *[(_NO_ANSWERS, "plain")] * bool(self.rows)]
        if not self.own:
            return [(self.error, "bad")]
        notes = [(note, "warn" if isinstance(note, Caution) else "plain") for note in self._notes]
        notes += [(warning, "warn") for warning in [too_small(self.own)] if warning]
        sound = all(tone == "plain" for _, tone in notes)
        read = f"{self.file.path.name}: {sizes(self.own)}."
        return [(read, "good" if sound else "plain"), *notes]


def _preview(env: Environment[Any], page: int) -> str:
    return render("blocks", notices=(), blocks=[preview(env, _SHOWN_PER_SPLIT, page)])
