"""Before and after: a run's closing comparison, or any two players on the same held-out tasks."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import gradio as gr
import plotly.graph_objects as go

from polymath.analysis import evaluation
from polymath.analysis.comparison import compare, run_differences
from polymath.analysis.records import save_records
from polymath.analysis.rescoring import rescore, strict_verdicts
from polymath.analysis.run_results import about_warmup, final_episodes, metrics_of
from polymath.analysis.simulation import simulate
from polymath.analysis.summary import summarise
from polymath.analysis.tables import difference_table, summary_table
from polymath.core.display import Table
from polymath.core.task import DIFFICULTIES, RULES, Rules, Settings
from polymath.envs import get_environment
from polymath.errors import InputError, PolymathError
from polymath.runs.folder import EVALUATIONS, Run
from polymath.runs.listing import DAMAGED
from polymath.runs.storage import Row
from polymath.runs.tasks import sides_in, unseen
from polymath.serving.access import VISITOR_EVALUATION_TASKS
from polymath.serving.players import (
    known_run,
    known_runs,
    listed_runs,
    offered,
    prompting,
    run_label,
    run_lines,
)
from polymath.ui import controls
from polymath.ui.background import frames
from polymath.ui.figures.curves import overlaid
from polymath.ui.figures.play import simulated_accuracy
from polymath.ui.figures.results import accuracy_against_tokens, tokens_by_difficulty
from polymath.ui.markup import notice, render
from polymath.ui.site import Call, Site, Updates

Evaluations = dict[str, list[Row]]  # saved episodes by label; the first is compared with the rest

_AS_PLAYED = "as played"
_EVERY_TIER = "all"
_NO_RUN = "none"
_BATCH = 8  # small, so that the progress bar moves
_PROMPTS = {"task": "the task's prompt", "plain": "no format asked", "brief": "told to be brief"}


class Results:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        self._shown = gr.State(None)
        self._source = gr.State(None)  # the run that is shown, unless two players are
        self._cancelling = gr.State(None)  # the event that ends this visitor's comparison
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._lay_out_controls()
            with gr.Column(scale=3, min_width=330):
                self._lay_out_views()
        self._wire(tab)

    def _lay_out_controls(self) -> None:
        self._run = gr.Dropdown(label="A run's before and after", interactive=True)
        self._rival = gr.Dropdown(label="Against another run", interactive=True)
        with gr.Accordion("Or compare any two players"):
            self._env = controls.environment_picker(controls.environments())
            self._first = controls.player_picker("First player")
            self._second = controls.player_picker("Second player")
            prompts = [(label.capitalize(), name) for name, label in _PROMPTS.items()]
            self._prompt = gr.Dropdown(prompts, label="The second player's prompt")
            with gr.Row():
                self._tier = gr.Dropdown([_EVERY_TIER, *DIFFICULTIES], label="Tier", min_width=110)
                self._count = gr.Number(16, label="Tasks", min_width=110)
            with gr.Row():
                self._evaluate = gr.Button("Compare", variant="primary", min_width=110)
                self._cancel = gr.Button("Cancel", min_width=110)
        self._rules = gr.Radio(
            [_AS_PLAYED, *RULES], value=_AS_PLAYED, label="Score the saved episodes"
        )
        with gr.Row():
            self._files = {
                suffix: gr.DownloadButton(f"Episodes as {suffix.upper()}", min_width=140)
                for suffix in ("jsonl", "csv")
            }

    def _lay_out_views(self) -> None:
        self._progress = gr.HTML(elem_id="evaluation-progress")
        self._tables = gr.HTML(notice("Reading the results…", "busy"), elem_id="results")
        with gr.Row(elem_id="result-charts"):
            self._charts = [controls.plot(), controls.plot()]
        self._against = gr.Dropdown(label="List the tasks that changed against", interactive=True)
        self._changes = gr.HTML(elem_id="changes")
        self._overlay = gr.Dropdown(label="Overlay runs", multiselect=True, interactive=True)
        self._caveats = gr.HTML(elem_id="overlay-caveats")
        with gr.Row(elem_id="overlay-charts"):
            self._curves = [controls.plot(), controls.plot(), controls.plot()]

    def _wire(self, tab: gr.Tab) -> None:
        on = partial(self._site.on, newest_wins=True)
        scored = [self._shown, self._source, self._rules, self._against]
        views = [*scored, self._tables, *self._charts, self._changes, *self._files.values()]
        overlay, players = [self._caveats, *self._curves], [self._first, self._second]
        pickers = [self._run, self._rival, self._overlay]
        opened = [tab.select, self._site.admin_token.submit]
        on(opened, self._open, [*pickers, *scored], [*pickers, *views, *overlay])
        on([tab.select, self._env.input], self._list_players, [self._env, *players], players)
        on([self._run.input, self._rival.input], self._show_run, [*pickers, *scored], views)
        on([self._rules.input], self._show, scored, views)
        on([self._against.input], self._show_changes, scored, [self._changes])
        on([self._overlay.input], self._draw_overlay, [self._overlay], overlay)
        asked = [self._env, *players, self._prompt, self._tier, self._count, *scored]
        writes = [*views, self._progress, self._run, self._cancelling]
        controls.reveal("evaluation-progress", self._evaluate)
        self._site.on([self._evaluate.click], self._compare, asked, writes, lane="long", once=True)
        on([self._cancel.click], self._cancel_comparison, [self._cancelling], [self._progress])

    def _open(self, call: Call) -> Iterator[Updates]:
        lines = {key: line for key, line in run_lines().items() if line["status"] != DAMAGED}
        runs = {key: run for key, run in known_runs().items() if key in lines}
        every = [(run_label(run), key) for key, run in runs.items()]
        tested = [
            (lines[key]["label"], key)
            for key, run in runs.items()
            if lines[key]["headline"] and call.caller.may_read(run)
        ]
        picker = controls.offer(tested, call[self._run])
        all_listed = all(map(call.caller.may_read, runs.values()))
        hint = {"info": "" if all_listed else "Runs on the admin's own tasks need the token."}
        kept = [key for key in call[self._overlay] or () if key in runs]
        overlay = kept or [key for _, key in (tested or every)[:1]]
        yield {
            self._run: (gr.update(choices=tested) if call[self._shown] else picker) | hint,
            self._rival: controls.offer([("None", _NO_RUN), *tested], call[self._rival]),
            self._overlay: gr.update(choices=every, value=overlay),
            **self._draw_overlay(call.having({self._overlay: overlay})),
        }
        if not (tested or call[self._shown]):
            yield {self._tables: notice("No run has finished. Train one, or compare two players.")}
        elif not call[self._shown]:
            yield from self._show_run(call.having({self._run: picker["value"]}))

    def _list_players(self, call: Call) -> Updates:
        env = get_environment(call[self._env])
        choices = [(label, value) for value, label in offered(env).items()]
        return {
            self._first: controls.offer(choices, call[self._first]),
            self._second: controls.offer(choices, call[self._second] or "base"),
        }

    def _show_run(self, call: Call) -> Iterator[Updates]:
        run = known_run(call[self._run])
        call.caller.require_reader(run)
        if call[self._rival] not in (None, _NO_RUN, call[self._run]):
            rival = known_run(call[self._rival])
            call.caller.require_reader(rival)
            yield from self._show_new(call, final_episodes(run, rival), run)
            return
        saved = run.evaluations()
        evaluations = {EVALUATIONS[name]: saved[name] for name in reversed(saved)}
        yield from self._show_new(call, evaluations, run)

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
        sides: list[tuple[str, Any]] = [
            (call.text(self._first), "task"),
            (call.text(self._second), call[self._prompt]),
        ]
        seen = sides_in(listed_runs(name.strip() for name, _ in sides), built_in=False)
        tasks = evaluation.held_out(unseen(env, seen), "test", count, 0, tier)
        env = prompting(name.strip() for name, _ in sides).applied_to(env)
        played: Evaluations = {}
        activity = "Loading the players…"

        def work(check: Callable[[], None]) -> None:
            nonlocal activity
            policies = [self._site.players.get(name.strip(), env, call.caller) for name, _ in sides]
            for place, (policy, (_, prompt)) in enumerate(zip(policies, sides, strict=True), 1):
                label = f"{place}. {policy.name}" + f", {_PROMPTS[prompt]}" * (prompt != "task")
                activity, played[label] = f"Playing {label}", []
                for batch in evaluation.evaluate(
                    env, policy, tasks, Settings(), prompt, lambda *_: check(), _BATCH
                ):
                    played[label] += batch

        cancel, shown = threading.Event(), ""
        yield {self._cancelling: cancel}
        try:
            for _ in frames(work, cancel):
                done = sum(map(len, list(played.values())))
                bar = render("progress", activity=activity, done=done, total=2 * len(tasks))
                yield {self._progress: bar} if shown != (shown := bar) else {}
        except Exception:
            yield {self._progress: notice("Cancelled.") if cancel.is_set() else ""}
            if (
                finished := {k: rows for k, rows in played.items() if rows}
            ) and not cancel.is_set():
                broke = notice("The comparison broke off. These episodes had finished.", "warn")
                yield {self._progress: broke, self._run: None}
                yield from self._show_new(call, finished)
            raise
        yield {self._progress: "", self._run: None}
        yield from self._show_new(call, played)

    def _cancel_comparison(self, call: Call) -> Updates:
        if call[self._cancelling]:
            call[self._cancelling].set()
        return {}

    def _show_new(
        self, call: Call, evaluations: Evaluations, run: Run | None = None
    ) -> Iterator[Updates]:
        others = controls.offer([(label, label) for label in list(evaluations)[1:]])
        values = {self._shown: evaluations, self._source: run, self._rules: _AS_PLAYED}
        yield {**values, self._against: others}
        yield from self._show(call.having({**values, self._against: others["value"]}))

    def _show(self, call: Call) -> Iterator[Updates]:
        evaluations = self._evaluations(call)
        (first, records), *others = evaluations.items()
        metrics = metrics_of(records[0]["env"])
        summaries = {label: summarise(rows, metrics) for label, rows in evaluations.items()}
        paired = {
            label: compare(records, rows, (f"“{first}”", f"“{label}”")) for label, rows in others
        }
        run: Run | None = call[self._source]
        titles = {env.name: env.title for env in controls.environments()}
        tasks = (run and run.config().tasks) or titles.get(records[0]["env"], records[0]["env"])
        terms = f"{records[0]['policy']} on {tasks}, test split, {records[0]['rules']} rules."
        notices = [(line, "plain") for line in (terms, *(about_warmup(run) if run else ()))]
        played = call[self._shown][first]  # rescoring may have ended an episode early
        notices += [(line, "warn") for line in strict_verdicts(played, f"“{first}”")]
        verdicts = tuple(
            (label, " ".join([pair["verdict"], *pair["caveats"]])) for label, pair in paired.items()
        )
        blocks = [
            Table(f"Verdicts on “{first}”", ("Against", "Verdict"), verdicts),
            summary_table(summaries, metrics),
            difference_table(f"“{first}” less each other, paired by task", paired),
        ]
        charts = (accuracy_against_tokens(summaries), tokens_by_difficulty(summaries))
        with tempfile.TemporaryDirectory() as folder:
            paths = {button: Path(folder) / f"episodes.{s}" for s, button in self._files.items()}
            for path in paths.values():
                save_records([row for rows in evaluations.values() for row in rows], path)
            yield {
                self._tables: render("blocks", notices=notices, blocks=blocks),
                **dict(zip(self._charts, charts, strict=True)),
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
        return {self._changes: render("changes", changed=changed, names=(first, against))}

    def _evaluations(self, call: Call) -> Evaluations:
        evaluations: Evaluations | None = call[self._shown]
        if not evaluations:
            raise InputError("Pick a finished run, or compare two players, first.")
        shown = {}
        for label, rows in evaluations.items():
            rows = rows if call[self._rules] == _AS_PLAYED else rescore(rows, call[self._rules])
            tokenizer = call.caller.told(rows[0]["tokenizer"], rows[0]["tokenizer"])
            shown[label] = [row | {"tokenizer": tokenizer} for row in rows]
        return shown

    def _draw_overlay(self, call: Call) -> Updates:
        runs = [known_run(key) for key in call[self._overlay] or ()]
        caveats = [(line, "warn") for line in run_differences([run.info() for run in runs])]
        curves = overlaid({run_label(run): run.validations() for run in runs})
        simulated = _simulated(runs[0].config().env, runs[0].config().rules) if runs else None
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
