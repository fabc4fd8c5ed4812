"""Before and after: a run's closing comparison, or any two players on the same held-out tasks."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from polymath.audit.simulation import simulate
from polymath.core.task import DIFFICULTIES, RULES, Rules, Settings
from polymath.envs import get_environment
from polymath.errors import InputError, PolymathError
from polymath.results import evaluation
from polymath.results.comparison import NOT_IN_EPISODES, compare, run_differences
from polymath.results.records import as_records, save_records
from polymath.results.report import Evaluations, baseline, evaluations_report
from polymath.results.rescoring import rescore, strict_verdicts
from polymath.results.run_report import about_warmup, final_episodes, run_evaluations, run_report
from polymath.runs.folder import Run
from polymath.runs.listing import DAMAGED
from polymath.runs.tasks import sides_in, unseen
from polymath.serving.access import VISITOR_EVALUATION_TASKS
from polymath.serving.players import (
    check_players,
    known_run,
    known_runs,
    linked_key,
    listed_runs,
    offered,
    prompt_notes,
    prompting_each,
    run_label,
    run_lines,
)
from polymath.ui import controls
from polymath.ui.advice import for_the_page
from polymath.ui.background import frames
from polymath.ui.figures.curves import overlaid
from polymath.ui.figures.play import simulated_accuracy
from polymath.ui.figures.results import tokens_by_difficulty
from polymath.ui.markup import notice, render
from polymath.ui.replies import replies
from polymath.ui.report import charts, conclusion, tables
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates

_AS_PLAYED = "as played"
_EVERY_TIER = "all"
_NO_RUN = "none"
_SECONDS_BETWEEN_LOOKS = 3  # at a run that is training
_BATCH = 8  # small, so that the progress bar moves
_PROMPTS = {"task": "the task's prompt", "plain": "no format asked", "brief": "told to be brief"}


class Results:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._shown = gr.State(None)
        self._source = gr.State(None)  # the run that is shown, unless two players are
        self._cancelling = gr.State(None)  # the event that ends this visitor's comparison
        self._followed = gr.State(None)  # the linked run and its status, when last looked at
        self._notes = gr.State(())
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        self._lay_out_controls()
        self._lay_out_views()
        self._wire(tab)

    def _lay_out_controls(self) -> None:
        with gr.Row():
            self._run = gr.Dropdown(label="Results of", interactive=True, scale=2, min_width=300)
            self._rival = gr.Dropdown(label="Against another run", interactive=True)
        with gr.Accordion("Or compare any two players", open=False):
            self._env = controls.environment_picker(controls.environments())
            with gr.Row():
                self._first = controls.player_picker("First player")
                self._second = controls.player_picker("Second player")
                prompts = [(label.capitalize(), name) for name, label in _PROMPTS.items()]
                self._prompt = gr.Dropdown(prompts, label="The second player's prompt")
                tiers = [_EVERY_TIER, *DIFFICULTIES]
                self._tier = gr.Dropdown(tiers, label="Difficulty", min_width=110)
                self._count = gr.Number(16, label="Tasks", min_width=110)
            with gr.Row():
                self._evaluate = gr.Button("Compare", variant="primary", min_width=110)
                self._cancel = gr.Button("Cancel", min_width=110)

    def _lay_out_views(self) -> None:
        self._progress = gr.HTML(elem_id="evaluation-progress")
        self._area = ResultArea("results-area", "Pick a run, or press Compare for these players.")
        with self._area.column:
            self._lay_out_evidence()
        self._lay_out_overlay()

    def _lay_out_evidence(self) -> None:
        self._decision = gr.HTML(notice("Reading the results…", "busy"), elem_id="decision")
        with gr.Column() as self._evidence:
            with gr.Column(elem_id="result-charts"):
                self._charts = [controls.plot() for _ in range(3)]
            self._against = gr.Dropdown(label="Replies that changed against", interactive=True)
            self._changes = gr.HTML(elem_id="changes")
            with gr.Accordion("Tables and downloads", open=False):
                self._rules = gr.Radio(
                    [_AS_PLAYED, *RULES], value=_AS_PLAYED, label="Score the saved episodes"
                )
                self._tables = gr.HTML(elem_id="results")
                with gr.Row():
                    self._files = {
                        suffix: gr.DownloadButton(f"Episodes as {suffix.upper()}", min_width=140)
                        for suffix in ("jsonl", "csv")
                    }

    def _lay_out_overlay(self) -> None:
        with gr.Accordion("Overlay the curves of runs", open=False) as self._overlaying:
            self._overlay = gr.Dropdown(label="Overlay runs", multiselect=True, interactive=True)
            self._caveats = gr.HTML(elem_id="overlay-caveats")
            with gr.Row(elem_id="overlay-charts"):
                self._curves = [controls.plot(), controls.plot(), controls.plot()]

    def _wire(self, tab: gr.Tab) -> None:
        site, on = self._site, partial(self._site.on, newest_wins=True)
        scored = [self._shown, self._source, self._notes, self._rules, self._against]
        views = [*scored, self._decision, self._evidence, self._tables, *self._charts]
        views += [self._changes, *self._files.values()]
        overlay, players = [self._caveats, *self._curves], [self._first, self._second]
        compared = [self._env, *players, self._prompt, self._tier, self._count]
        site.tie(self._area, [self._run, self._rival, *compared], [self._decision])
        runs = [self._run, self._rival, site.run, self._followed]
        views.append(self._timer)
        on(
            [tab.select, site.admin_token.submit, self._timer.tick],
            self._open,
            [*runs, *scored],
            [*runs, *views],
        )
        listing = [tab.select, self._env.input, site.admin_token.submit]
        on(listing, self._list_players, [self._env, *players], players)
        picked = [site.picked(self._run), site.picked(self._rival)]
        on(picked, self._show_run, [*runs, *scored], [*runs[2:], *views])
        on([self._rules.input], self._show, scored, views)
        on([site.picked(self._against)], self._show_changes, scored, [self._changes])
        overlaid_runs = [self._overlay, self._run]
        on([self._overlaying.expand], self._open_overlay, overlaid_runs, [self._overlay, *overlay])
        on([tab.select], self._relist_overlay, overlaid_runs, [self._overlay, *overlay])
        on([self._overlay.input], self._draw_overlay, [self._overlay], overlay)
        asked = [*compared, *scored]
        writes = [*views, self._progress, self._run, self._cancelling]
        controls.reveal("evaluation-progress", self._evaluate)
        site.on([self._evaluate.click], self._compare, asked, writes, lane="long", once=True)
        on([self._cancel.click], self._cancel_comparison, [self._cancelling], [self._progress])

    def _open(self, call: Call) -> Iterator[Updates]:
        """Follow the run that the address names, unless it is the one that was last followed."""
        runs, lines = known_runs(), run_lines()
        sound = [key for key in runs if lines[key]["status"] != DAMAGED]
        readable = [(lines[key]["label"], key) for key in sound if call.caller.may_read(runs[key])]
        tested = [(label, key) for label, key in readable if lines[key]["headline"]]
        linked = linked_key(call.text(self._site.run)) or (tested or [("", "")])[0][1]
        if linked in sound and not call.caller.may_read(runs[linked]):  # the link is kept
            unpicked = {self._run: gr.update(choices=readable, value=None), self._followed: None}
            yield unpicked | self._show_none(call.caller.refusal())
            return
        picker = controls.offer(readable, linked)
        key = picker["value"]
        if linked and key != linked:
            controls.warn_of_unknown_run()
        followed = call[self._followed] == (key, key and lines[key]["status"])
        hidden = len(readable) < len(sound)
        hint = {"info": "The admin's private runs are not listed." if hidden else None}
        rival = controls.offer(
            [("None", _NO_RUN), *tested], call[self._rival] if followed else None
        )
        yield {
            self._run: (gr.update(choices=readable) if followed else picker) | hint,
            self._rival: rival,
            **({self._site.run: ""} if key != linked else {}),
        }
        if not key:
            yield self._show_none("There is no run yet. Train one, or compare two players.")
        elif not followed:
            yield from self._follow(call.having({self._run: key, self._rival: _NO_RUN}))

    def _open_overlay(self, call: Call) -> Updates:
        lines = run_lines()
        every = [
            (run_label(r), k) for k, r in known_runs().items() if lines[k]["status"] != DAMAGED
        ]
        wanted = call[self._overlay] or [call[self._run]]
        overlay = [key for _, key in every if key in wanted]
        drawn = self._draw_overlay(call.having({self._overlay: overlay}))
        return {self._overlay: gr.update(choices=every, value=overlay), **drawn}

    def _relist_overlay(self, call: Call) -> Updates:
        """Runs may have been made, renamed or deleted in another tab."""
        return self._open_overlay(call) if call[self._overlay] else {}

    def _list_players(self, call: Call) -> Updates:
        env = get_environment(call[self._env])
        choices = [(label, value) for value, label in offered(env, call.caller).items()]
        return {
            self._first: controls.offer(choices, call[self._first]),
            self._second: controls.offer(choices, call[self._second] or "base"),
        }

    def _show_run(self, call: Call) -> Iterator[Updates]:
        call.caller.require_reader(known_run(call[self._run]))
        yield {self._site.run: call[self._run]}
        yield from self._follow(call)

    def _follow(self, call: Call) -> Iterator[Updates]:
        try:
            yield from self._read_run(call, known_run(call[self._run]))
        except InputError as error:
            yield self._show_none(call.caller.told(for_the_page(error)))

    def _read_run(self, call: Call, run: Run) -> Iterator[Updates]:
        status = run.status()
        watched = {self._timer: gr.Timer(active=status == "running")}
        yield {self._followed: (call[self._run], status), **watched}
        if status != "finished":
            yield self._show_none(
                f"Run {run.name} is {status}, so it has no results yet. "
                "The Training tab shows how it stands."
            )
        elif call[self._rival] not in (None, _NO_RUN, call[self._run]):
            rival = known_run(call[self._rival])
            call.caller.require_reader(rival)
            notes = run_differences([run.info(), rival.info()], NOT_IN_EPISODES)
            notes += dict.fromkeys(about_warmup(run) + about_warmup(rival))
            played, rules = final_episodes(run, rival), _AS_PLAYED
            if run.config().problem.rules != rival.config().problem.rules:
                rules = "strict"
                notes.append("These trained under different rules. Both are scored alike here.")
            yield from self._show_new(call, played, notes=notes, rules=rules)
        else:
            yield from self._show_new(call, run_evaluations(run), run)

    def _show_none(self, why: str) -> Updates:
        hidden = {self._shown: None, self._evidence: gr.update(visible=False)}
        return {**hidden, self._decision: notice(why, "warn")}

    def _compare(self, call: Call) -> Iterator[Updates]:
        env, count = (
            get_environment(call[self._env]),
            controls.whole_number(call[self._count], "Tasks"),
        )
        if count < 1:
            raise InputError("Compare on at least one task.")
        if count > VISITOR_EVALUATION_TASKS:
            call.caller.require_admin(f"compare on over {VISITOR_EVALUATION_TASKS} tasks")
        if call.text(self._prompt) not in _PROMPTS:
            raise InputError("Pick the second player's prompt from the list.")
        tier = None if call[self._tier] == _EVERY_TIER else call[self._tier]
        names = [call.text(picker).strip() for picker in (self._first, self._second)]
        check_players(names, call.caller)
        seen = sides_in(listed_runs(names), built_in=False)
        tasks = evaluation.held_out(unseen(env, seen), "test", count, 0, tier)
        games = [prompting.applied_to(env) for prompting in prompting_each(names)]
        prompts: list[Any] = ["task", call[self._prompt]]
        played: Evaluations = {}
        activity = "Loading the players…"

        def work(check: Callable[[], None]) -> None:
            nonlocal activity
            load = partial(self._site.players.get, caller=call.caller, beside=names)
            sides = [*zip(map(load, names, games), games, prompts, strict=True)]
            for place, (policy, game, prompt) in enumerate(sides, start=1):
                label = f"{place}. {policy.name}"
                if prompt != "task":
                    label += f", {_PROMPTS[prompt]}"
                activity, played[label] = f"Playing {label}", []
                for batch in evaluation.evaluate(
                    game, policy, tasks, Settings(), prompt, lambda *_: check(), _BATCH
                ):
                    played[label] += as_records(batch)

        cancel, shown = threading.Event(), ""
        yield {self._cancelling: cancel, self._timer: gr.Timer(active=False)}
        try:
            for _ in frames(work, cancel):
                done = sum(map(len, list(played.values())))
                bar = render(
                    "progress",
                    activity=activity,
                    done=done,
                    total=2 * len(tasks),
                    unit="episodes played",
                )
                yield {self._progress: bar} if shown != (shown := bar) else {}
        except Exception:
            yield {self._progress: notice("Cancelled.") if cancel.is_set() else ""}
            if (
                finished := {k: rows for k, rows in played.items() if rows}
            ) and not cancel.is_set():
                broke = notice(
                    "The comparison failed part way. These episodes had finished.", "warn"
                )
                yield {self._progress: broke, self._run: None}
                yield from self._show_new(call, finished)
            raise
        yield {self._progress: "", self._run: None}
        yield from self._show_new(call, played, notes=prompt_notes(names))

    def _cancel_comparison(self, call: Call) -> Updates:
        if call[self._cancelling]:
            call[self._cancelling].set()
        return {}

    def _show_new(
        self,
        call: Call,
        evaluations: Evaluations,
        run: Run | None = None,
        notes: Sequence[str] = (),
        rules: str = _AS_PLAYED,
    ) -> Iterator[Updates]:
        labels = [(label, label) for label in list(evaluations)[1:]]
        others = controls.offer(labels, baseline(evaluations))
        values: Updates = {self._shown: evaluations, self._source: run, self._notes: notes}
        values[self._rules] = rules
        yield {**values, self._against: others, self._evidence: gr.update(visible=True)}
        yield from self._show(call.having({**values, self._against: others["value"]}))

    def _show(self, call: Call) -> Iterator[Updates]:
        evaluations = self._evaluations(call)
        first, records = next(iter(evaluations.items()))
        run: Run | None = call[self._source]
        titles = {env.name: env.title for env in controls.environments()}
        tasks = (run and run.config().problem.tasks) or titles.get(
            records[0]["env"], records[0]["env"]
        )
        terms = f"{records[0]['policy']} on {tasks}, test split, {records[0]['rules']} rules."
        if run and call[self._rules] == _AS_PLAYED:
            report = run_report(run).reworded(partial(call.caller.told, known=run.config().model))
        else:
            played = call[self._shown][first]  # rescoring may have ended an episode early
            notes = [*call[self._notes], *strict_verdicts(played, f"“{first}”")]
            report = evaluations_report(evaluations, notes)
        tiered = len(report.players[first]["by_difficulty"]) > 1
        by_tier = gr.update(value=tokens_by_difficulty(report.players), visible=tiered)
        figures = [*charts(report), by_tier]
        labelled = [{**row, "player": label} for label, rows in evaluations.items() for row in rows]
        with tempfile.TemporaryDirectory() as folder:
            paths = {button: Path(folder) / f"episodes.{s}" for s, button in self._files.items()}
            for path in paths.values():
                save_records(labelled, path)
            yield {
                self._decision: conclusion(report, terms),
                self._tables: tables(report),
                **dict(zip(self._charts, figures, strict=True)),
                **self._show_changes(
                    call.having({self._shown: evaluations, self._rules: _AS_PLAYED})
                ),
                **{button: str(path) for button, path in paths.items()},
            }

    def _show_changes(self, call: Call) -> Updates:
        evaluations, against = self._evaluations(call), call[self._against]
        if against not in evaluations:
            return {self._changes: ""}
        first = next(iter(evaluations))
        changed = compare(evaluations[first], evaluations[against])["changed"]
        shown = render("changes", changed=changed, names=(first, against))
        return {self._changes: shown if changed else shown + replies(evaluations[first])}

    def _evaluations(self, call: Call) -> Evaluations:
        evaluations: Evaluations | None = call[self._shown]
        if not evaluations:
            raise InputError("Pick a finished run, or compare two players, first.")
        shown: Evaluations = {}
        for label, rows in evaluations.items():
            rows = rows if call[self._rules] == _AS_PLAYED else rescore(rows, call[self._rules])
            tokenizer = call.caller.told(rows[0]["tokenizer"], rows[0]["tokenizer"])
            shown[label] = [row | {"tokenizer": tokenizer} for row in rows]
        return shown

    def _draw_overlay(self, call: Call) -> Updates:
        runs = [known_run(key) for key in call[self._overlay] or ()]
        caveats = [(line, "warn") for line in run_differences([run.info() for run in runs])]
        curves = overlaid({run_label(run): run.validations() for run in runs})
        simulated = (
            _simulated(runs[0].config().env, runs[0].config().problem.rules) if runs else None
        )
        return {
            self._caveats: render("blocks", notices=caveats, blocks=()),
            **dict(zip(self._curves, [*curves, simulated], strict=True)),
        }


@cache
def _simulated(env: str, rules: Rules) -> go.Figure | None:
    try:
        return simulated_accuracy(simulate(get_environment(env), rules=rules))
    except PolymathError:
        return None  # a run's curves still open once its environment is uninstalled
