"""Play an environment by hand, or watch a script or a model play it."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import gradio as gr

from polymath.core.environment import Environment
from polymath.core.episode import clean_reply
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.grading.tokens import load_counter
from polymath.runs.folder import Run
from polymath.runs.home import is_bundled
from polymath.serving.access import VISITOR, Caller
from polymath.serving.players import offered, run_key
from polymath.ui import controls
from polymath.ui.background import Cancelled
from polymath.ui.controls import Choices, ReplyForm
from polymath.ui.figures.play import turn_rewards
from polymath.ui.markup import notice, render
from polymath.ui.match import BY_HAND, Match, Terms, recorded_match
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates

_NOBODY = "nobody"
_ENDED = "This episode has ended. Press Play it yourself or Play it live to start another."
_CHANGED = "The task or the players have changed. Press Play it live or Play it yourself."
_DROP_THE_GIVEN_ANSWER = """(question, answer, given) => {
    const [asked, told] = JSON.parse(given || "[]");
    return question !== asked && answer === told ? "" : {__type__: "update"};
}"""


class CommandCenter:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._lay_out()
        self._pickers = [self._env, self._task, self._rules, self._player, self._rival]
        self._terms = [*self._pickers, self._question, self._answer, self._match]
        self._typed = [*self._form.inputs, self._raw_mode, self._raw]
        self.reads = [*self._terms, *self._typed, self._copied]
        self._views = [self._match, self._board, self._chart, self._told]
        parts = [self._setup, self._own, self._hand, self._fields, self._count, self._given]
        self.writes = [*self.reads, *self._views, *parts]
        self._wire(tab)

    def _lay_out(self) -> None:
        envs = controls.environments()
        tasks, (players, rivals) = controls.held_out_choices(envs[0]), _players(envs[0], VISITOR)
        first = recorded_match(envs[0].name) or Match(
            Terms(envs[0].name, tasks[0][1], "strict", (players[0][1],)), self._site.judge
        )
        first.close()
        self._match = gr.State(None, delete_callback=lambda match: match and match.close())
        # A question and an answer that the page put in. The answer goes with its question.
        self._given = gr.Textbox(visible="hidden", container=False)
        self._copied = gr.State("")  # the form's reply, when it last became the raw one
        with gr.Row(elem_classes="toolbar"):
            self._env = controls.environment_picker(envs, scale=4, min_width=330)
            self._versus = gr.Button("Play it live", variant="primary", min_width=140)
            self._myself = gr.Button("Play it yourself", min_width=140)
        with gr.Accordion("Choose the task, the players and the rules", open=False) as self._setup:
            with gr.Row():
                self._task = gr.Dropdown(
                    tasks, value=first.task.id, label="Task", interactive=True, scale=2
                )
                self._player = controls.player_picker("Player", players)
                self._rival = controls.player_picker("Beside it", rivals)
                self._rules = controls.rules_picker()
            with gr.Row():
                self._run = gr.Button("Run episode", min_width=140)
                self._step = gr.Button("Step one turn", min_width=140)
                self._reset = gr.Button("New episode", min_width=140)
        with gr.Row(visible=bool(envs[0].read_task)) as self._own:
            self._question = gr.Textbox(
                label="Your question", placeholder="Optional: played in place of the task", scale=3
            )
            self._answer = gr.Textbox(label="Expected answer", placeholder="Needed only to score")
        with gr.Row(elem_id="match"):
            with gr.Column(visible=False, min_width=330, elem_id="hand") as self._hand:
                self._told = gr.HTML(elem_id="told")
                with gr.Column() as self._fields:
                    self._form = ReplyForm(first.env.form(first.task))
                self._raw = gr.Textbox(label="Raw reply", lines=3, visible=False)
                self._send = gr.Button("Send reply", variant="primary")
                self._count = gr.HTML(elem_id="token-count")
                self._raw_mode = gr.Checkbox(label="Raw mode: type the whole reply")
            self._area = ResultArea("board-area", _CHANGED, scale=2, min_width=330)
            with self._area.column:
                self._board = gr.HTML(first.board(), elem_id="board")
                self._chart = controls.plot(visible=False, elem_id="turn-chart")

    def _wire(self, tab: gr.Tab) -> None:
        on, picked, reads, writes = self._site.on, self._site.picked, self.reads, self.writes
        self._site.tie(self._area, [*self._pickers, self._question, self._answer], [self._board])
        self._area.stamp.value = self._area.stamped({one: one.value for one in self._area.inputs})
        given = [self._question, self._answer, self._given]
        # Gradio's `input` misses text that is pasted.
        self._site.in_browser([self._question.change], _DROP_THE_GIVEN_ANSWER, given, given[1:2])
        controls.reveal("match", self._run, self._versus)
        controls.reveal("hand", self._myself)
        on([self._question.blur, self._answer.blur], self._follow_by_hand, reads, writes)
        running = [self._run.click, self._question.submit, self._answer.submit]
        on(running, self._run_episode, reads, writes, lane="model", once=True)
        on([self._versus.click], self._run_versus, reads, writes, lane="model", once=True)
        on([self._step.click], self._step_once, reads, writes, lane="model", once=True)
        on([self._myself.click], self._play_myself, reads, writes)
        on([self._env.input], self._choose_environment, reads, writes)
        on([picked(self._task)], self._choose_task, reads, writes)
        changes = [self._rules.input, picked(self._player), picked(self._rival)]
        on(changes, self._follow_controls, reads, writes)
        on([self._reset.click], self._restart, reads, writes)
        on([self._send.click], self._send_reply, reads, self._views, once=True)
        on([box.change for box in self._typed], self._count_tokens, reads, [self._count])
        raw = [self._raw, self._fields, self._copied]
        on([self._raw_mode.input], self._switch_mode, reads, raw)
        players = [self._player, self._rival]
        opened = [self._site.page.load, tab.select, self._site.admin_token.submit]
        on(opened, self._list_players, [self._env, *players], players)

    def play_run(self, call: Call, run: Run) -> Iterator[Updates]:
        """Play one episode, as another tab asks. A run on a file gets one of its test tasks."""
        call.caller.require_reader(run)
        env = get_environment(run.config().env)
        chosen: Updates = {self._env: env.name}
        chosen[self._player] = "tuned" if is_bundled(run) else f"run:{run_key(run)}"
        updates = self._choose_environment(call.having(chosen)) | chosen
        updates[self._player] = controls.offer(_players(env, call.caller)[0], chosen[self._player])
        tested = run.config().problem.tasks and run.evaluations().get("final")
        if tested and env.read_task:
            answer = tested[0].get("answer") or ""
            updates[self._question] = env.read_task(tested[0]).question
            updates[self._answer] = answer[0] if isinstance(answer, list) else answer
            updates[self._given] = json.dumps([updates[self._question], updates[self._answer]])
        for picker in (self._task, self._rival):
            chosen[picker] = updates[picker]["value"]
        chosen |= {part: updates[part] for part in (self._question, self._answer, self._match)}
        yield {**updates, self._setup: gr.update(open=True)}
        yield from self._run_episode(call.having(chosen))

    def _list_players(self, call: Call) -> Updates:
        lists = _players(get_environment(call[self._env]), call.caller)
        pickers = zip((self._player, self._rival), lists, strict=True)
        return {picker: controls.offer_players(one, call[picker]) for picker, one in pickers}

    def _choose_environment(self, call: Call) -> Updates:
        env = get_environment(call[self._env])
        players, rivals = _players(env, call.caller)
        recorded = recorded_match(env.name) if call[self._player] == "tuned" else None
        updates = {
            self._task: controls.offer(
                controls.held_out_choices(env), recorded and recorded.task.id
            ),
            self._player: controls.offer(players, call[self._player]),
            self._rival: controls.offer(rivals, call[self._rival]),
        }
        call = call.having({picker: update["value"] for picker, update in updates.items()})
        updates |= self._choose_task(call) | {self._own: gr.update(visible=bool(env.read_task))}
        return updates | ({self._board: recorded.board()} if recorded else {})

    def _choose_task(self, call: Call) -> Updates:
        cleared = dict.fromkeys((self._question, self._answer, self._raw, self._copied), "")
        updates = self._follow_controls(call.having(cleared))
        match = updates[self._match]
        return {**updates, **cleared, **self._form.show(match.env.form(match.task))}

    def _play_myself(self, call: Call) -> Updates:
        players = {self._player: BY_HAND, self._rival: _NOBODY}
        fresh = self._restart(call.having(players))
        return players | fresh | self._follow_controls(call.having(players | fresh))

    def _follow_controls(self, call: Call) -> Updates:
        by_hand = call[self._player] == BY_HAND
        return {
            **self._draw(self._current(call)),
            **self._count_tokens(call),
            self._hand: gr.update(visible=by_hand),
        }

    def _follow_by_hand(self, call: Call) -> Updates:
        """A person must see the task that their reply is scored on."""
        return self._follow_controls(call) if call[self._player] == BY_HAND else {}

    def _restart(self, call: Call) -> Updates:
        return self._draw(self._current(call, afresh=True))

    def _run_episode(self, call: Call) -> Iterator[Updates]:
        match = self._current(call)
        if not match.automatic and any(side.player != BY_HAND for side in match.sides):
            match = self._current(call, afresh=True)
        yield from self._play(call, match, to_the_end=True)

    def _run_versus(self, call: Call) -> Iterator[Updates]:
        env = get_environment(call[self._env])
        chosen = call.text(self._player)
        tuned = chosen if chosen.startswith("run:") else "tuned"
        if tuned not in offered(env, call.caller):
            raise InputError(f"{env.title} has no tuned checkpoint. Make one in the Training tab.")
        players = {self._player: tuned, self._rival: "base"}
        yield {**players, self._hand: gr.update(visible=False)}
        call = call.having(players)
        yield from self._play(call, self._current(call, afresh=True), to_the_end=True)

    def _step_once(self, call: Call) -> Iterator[Updates]:
        yield from self._play(call, self._current(call), to_the_end=False)

    def _play(self, call: Call, match: Match, to_the_end: bool) -> Iterator[Updates]:
        if not match.automatic:
            ended = all(side.episode.done for side in match.sides)
            raise InputError(
                _ENDED if ended else "You are the player. Use the form and Send reply."
            )
        drawn = self._draw(match)
        yield drawn
        board, turns = drawn[self._board], 0

        def load(player: str) -> Any:
            return self._site.players.get(player, match.env, call.caller, match.terms.players)

        with contextlib.suppress(Cancelled):
            for _ in match.play(load, to_the_end):
                played = sum(len(side.episode.turns) for side in match.sides)
                if played != turns:
                    turns = played
                    yield self._draw(match)
                elif board != (board := match.board()):
                    yield {self._board: board}
        # Gradio repeats a stream's last frame as it ends, so that must show the newest match.
        yield self._draw(match.latest)

    def _send_reply(self, call: Call) -> Updates:
        match = self._current(call)
        if match.sides[0].episode.done:
            raise InputError(_ENDED)
        match.play_by_hand(self._reply(call))
        return self._draw(match)

    def _count_tokens(self, call: Call) -> Updates:
        if call[self._player] != BY_HAND:
            return {}
        try:
            env, task = self._read_terms(call).resolve()
            reply = clean_reply(self._reply(call))
        except InputError as error:  # not a message of its own at every key
            return {self._count: notice(error, "bad")}
        count = {"tokens": load_counter().count(reply), "limit": env.limits(task).tokens}
        return {self._count: render("count", reply="" if call[self._raw_mode] else reply, **count)}

    def _switch_mode(self, call: Call) -> Updates:
        raw = bool(call[self._raw_mode])
        composed = self._reply(call.having({self._raw_mode: False}))
        # What was typed raw is kept until the form says something new.
        text = call.text(self._raw) if composed == call[self._copied] else composed
        return {
            self._copied: composed,
            self._raw: gr.update(visible=raw, value=text),
            self._fields: gr.update(visible=not raw),
        }

    def _reply(self, call: Call) -> str:
        if call[self._raw_mode]:
            return call.text(self._raw)
        return self._form.reply(call, *self._read_terms(call).resolve())

    def _read_terms(self, call: Call) -> Terms:
        rival = call.text(self._rival).strip()
        players = (
            call.text(self._player).strip(),
            *([rival] if rival not in ("", _NOBODY, BY_HAND) else []),
        )
        own = (call.text(box).strip() for box in (self._question, self._answer))
        return Terms(call[self._env], call[self._task], call[self._rules], players, *own)

    def _current(self, call: Call, afresh: bool = False) -> Match:
        terms, match = self._read_terms(call), call[self._match]
        match = match and match.latest
        if (
            isinstance(match, Match)
            and (match.terms, match.caller) == (terms, call.caller)
            and not afresh
        ):
            return match
        fresh = Match(terms, self._site.judge, call.caller)
        if match:
            match.give_way_to(fresh)
        return fresh

    def _draw(self, match: Match) -> Updates:
        turns = [(side.name, list(side.episode.turns)) for side in match.sides if match.scored]
        # Hidden until a turn is played, so that the first screen does not wait for Plotly's 4 MB.
        played = any(side_turns for _, side_turns in turns)
        chart = gr.update(visible=played, value=turn_rewards(turns) if played else None)
        told = render("told", episode=match.sides[0].episode, scored=match.scored)
        return {
            self._match: match,
            self._board: match.board(),
            self._chart: chart,
            self._told: told,
        }


def _players(env: Environment[Any], caller: Caller) -> tuple[Choices, Choices]:
    """Who can play, and who can play beside them."""
    first, *rest = [(label, value) for value, label in offered(env, caller).items()]
    return [first, ("Yourself", BY_HAND), *rest], [("Nobody", _NOBODY), first, *rest]
