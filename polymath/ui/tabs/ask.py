"""Ask a question about a SQLite file, and see the MCP calls behind the answer."""

import secrets
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import gradio as gr

from polymath.core.display import Table, counted
from polymath.core.episode import Episode
from polymath.core.loop import advance
from polymath.database.reader import Database
from polymath.database.rows import ToolError
from polymath.envs.sql import ENVIRONMENT, asking
from polymath.envs.sql.databases import load_schema
from polymath.envs.sql.players import KEYLESS
from polymath.envs.sql.tasks import SqlTask
from polymath.errors import InputError, PolymathError, first_line
from polymath.serving.access import VISITOR, Caller
from polymath.serving.players import offered, prompting
from polymath.ui import controls
from polymath.ui.background import Cancelled, frames
from polymath.ui.controls import Choices
from polymath.ui.markup import render
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates
from polymath.ui.uploads import PrivateFile

_SAMPLE = "library-1"
_SAMPLE_QUESTION = "How many books have the genre Poetry?"
_TABLES_SHOWN = 20
_LOADING = "Loading the player. A model's first load can take a minute."


@dataclass(frozen=True)
class AskedDatabase:
    """A database that one visitor has opened."""

    name: str
    path: Path
    private: PrivateFile | None = None

    @classmethod
    def of(cls, file: PrivateFile) -> "AskedDatabase":
        return cls(file.path.name, file.path, file)

    def overview(self) -> Table:
        database = Database.of_file(self.path)
        tables = asking.table_names(database.list_tables, self.name)
        rows = tuple((table, _columns(database, table)) for table in tables[:_TABLES_SHOWN])
        some = f", the first {len(rows)} shown" if len(tables) > len(rows) else ""
        count = counted(len(tables), "table")
        return Table(f"{self.name}: {count}{some}", ("Table", "Columns"), rows)

    def discard(self) -> None:
        if self.private:
            self.private.discard()


@dataclass
class _Progress:
    """What the worker thread has done so far, for the handler to draw."""

    database: str = ""
    player: str = ""
    waiting: str = ""
    draft: str = ""
    error: str = ""
    episode: Episode[SqlTask] | None = None

    def html(self) -> str:
        episode = self.episode
        answer = episode and asking.final_answer(episode)
        return render("ask", progress=self, score=episode and episode.score(), answer=answer)


class Ask:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._sample = AskedDatabase.of(PrivateFile("Sample library"))
        self._sample.path.write_bytes(load_schema(_SAMPLE).image)
        self._source = gr.State(None, delete_callback=lambda source: source and source.discard())
        self._suggested = gr.State(_SAMPLE_QUESTION)
        self._asked = gr.State([])  # an event that stops each answer under way
        players = _players(VISITOR)
        with gr.Row():
            with gr.Column(scale=2, min_width=330):
                self._question = gr.Textbox(_SAMPLE_QUESTION, label="Question for the database")
                self._player = gr.Dropdown(players, label="Answered by", allow_custom_value=True)
                ask = gr.Button("Ask the database", variant="primary")
                self._upload = controls.upload(
                    "Your own SQLite file", height=140, elem_id="ask-upload"
                )
                self._path = gr.Textbox(
                    label="Or a path on this machine",
                    info="Press Enter to open it.",
                    visible=site.access.private or bool(site.access.token),
                )
                sample = gr.Button("Use the sample database")
                self._tables = gr.HTML(_tables(self._sample.overview()), elem_id="ask-tables")
                # Empty for the sample. A restarted server has lost any other file.
                self._opened = gr.Textbox(
                    label="Opened database", visible="hidden", container=False
                )
            area = ResultArea("ask-area", "Press Ask the database.", scale=3, min_width=330)
            with area.column:
                self._answer = gr.HTML(_Progress().html(), elem_id="ask-answer")
        site.tie(area, [self._opened, self._question, self._player], [self._answer])
        held = [self._opened, self._source, self._question, self._suggested, self._asked]
        opened, uploaded = [*held[:-1], self._tables, self._answer], [*held, self._upload]
        site.on([self._upload.upload], self._open_upload, uploaded, [*opened, self._upload])
        site.on([self._path.submit], self._open_path, [*held, self._path], opened)
        controls.reveal("ask-answer", ask)
        site.on([sample.click], self._open_sample, held, opened)
        site.on(
            [tab.select, site.admin_token.submit],
            self._list_players,
            [self._player],
            [self._player],
        )
        asks, reads = [ask.click, self._question.submit], [*held, self._player]
        site.on(asks, self._ask, reads, [self._answer], lane="model", once=True)

    def _list_players(self, call: Call) -> Updates:
        return {self._player: controls.offer_players(_players(call.caller), call[self._player])}

    def _open_upload(self, call: Call) -> Iterator[Updates]:
        yield {self._upload: None}  # ready for another file, even if this one is refused
        source = AskedDatabase.of(PrivateFile.uploaded(call.text(self._upload)))
        try:
            updates = self._open(call, source)
        except InputError as error:
            source.discard()
            raise InputError(str(error).replace(str(source.path), source.name)) from error
        yield updates

    def _open_path(self, call: Call) -> Updates:
        call.caller.require_admin("name a path")
        path = Path(call.text(self._path).strip())
        return self._open(call, AskedDatabase(path.name, path))

    def _open_sample(self, call: Call) -> Updates:
        return self._open(call, None)

    def _open(self, call: Call, source: AskedDatabase | None) -> Updates:
        overview = (source or self._sample).overview()
        for answering in call[self._asked]:
            answering.set()
        if previous := call[self._source]:
            previous.discard()
        updates = {self._source: source, self._tables: _tables(overview)}
        updates[self._opened] = secrets.token_hex(4) if source else ""
        if call.text(self._question) in ("", call[self._suggested]):  # it was about another file
            table = overview.rows[0][0]
            suggested = f"How many rows are in {table}?" if source else _SAMPLE_QUESTION
            updates |= dict.fromkeys((self._question, self._suggested), suggested)
        return updates | {self._answer: _Progress().html()}

    def _ask(self, call: Call) -> Iterator[Updates]:
        if call[self._opened] and not call[self._source]:
            raise InputError("The server no longer has your database. Upload it again.")
        source, question = call[self._source] or self._sample, call.text(self._question)
        path = source.path
        asking.check_request(path, question)
        progress = _Progress(source.name, waiting=_LOADING)

        def work(check: Callable[[], None]) -> None:
            def on_text(_: int, text: str) -> None:
                check()
                progress.draft = text

            choice = call.text(self._player).strip()
            policy = self._site.players.get(choice, ENVIRONMENT, call.caller)
            progress.player, progress.waiting = policy.name, "Starting the MCP server."
            thinking = prompting([choice]).thinking
            with asking.asking(path, question, policy, thinking=thinking) as episode:
                progress.episode, progress.waiting = episode, ""
                while not episode.done:
                    check()
                    advance([episode], policy, on_text)
                    progress.draft = ""

        drawn, replaced = "", threading.Event()
        call[self._asked][:] = [replaced]
        try:
            for _ in frames(work, replaced):
                if drawn != (drawn := progress.html()):
                    yield {self._answer: drawn}
        except (Cancelled, PolymathError) as error:
            progress.error = str(error)
        if replaced.is_set():
            progress = _Progress(error="The database was changed, so that answer was stopped.")
        progress.waiting = progress.draft = ""
        yield {self._answer: progress.html()}


def _players(caller: Caller) -> Choices:
    """All that are offered, but for the scripts that need a generated task's key."""
    usable = {f"script:{name}" for name in KEYLESS}
    return [
        (label, value)
        for value, label in offered(ENVIRONMENT, caller).items()
        if value in usable or not value.startswith("script:")
    ]


def _tables(overview: Table) -> str:
    return render("blocks", notices=(), blocks=[overview])


def _columns(database: Database, table: str) -> str:
    try:
        return ", ".join(str(row[0]) for row in database.describe_table(table).rows)
    except ToolError as error:  # such as a view on a table that has been dropped
        return first_line(error)
