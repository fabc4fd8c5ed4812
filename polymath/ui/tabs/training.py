"""Set a run up and start it: GRPO from a preset, or SEAL on a finished run."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import gradio as gr

from polymath.envs import get_environment
from polymath.errors import InputError, SettingError
from polymath.files.weights import validate_weights
from polymath.runs.command_line import arguments
from polymath.runs.presets import DEFAULT_GAME, DEFAULT_PRESET, PRESETS, configure, follow_up
from polymath.runs.recipe import Recipe, Tracker
from polymath.serving.access import TUNING, VISITOR_SEAL_ROUNDS
from polymath.serving.players import known_run, known_runs, run_label
from polymath.ui import controls
from polymath.ui.advice import CONTROLS, for_the_page
from polymath.ui.markup import notice
from polymath.ui.site import Call, Site, Updates
from polymath.ui.tabs.run_view import RunView


class Training:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._lay_out_grpo()
                self._lay_out_seal()
            with gr.Column(scale=3, min_width=330):
                self.view = RunView(site, tab)
        self._wire(tab)

    def _lay_out_grpo(self) -> None:
        self._env = controls.environment_picker(controls.environments(), value=DEFAULT_GAME)
        summary = PRESETS[DEFAULT_PRESET].summary
        self._preset = gr.Dropdown(
            list(PRESETS), value=DEFAULT_PRESET, label="Preset", info=summary
        )
        self._rules = controls.rules_picker()
        with gr.Row():
            self._steps = gr.Number(
                configure(self._env.value).stage.steps, label="GRPO steps", min_width=120
            )
            self._seed = gr.Number(0, label="Seed", min_width=120)
        self._use_weights = gr.Checkbox(
            True, label="Use the weights saved in Reward Audit", visible=False
        )
        self._unused = gr.HTML(elem_id="unused-weights")
        self._use_own = gr.Checkbox(label="Train on your own tasks", visible=False)
        self._plain = gr.Checkbox(
            label="Plain replies, with no budget tags",
            info="For the tersest model: the tags cost about 13 tokens a reply.",
            visible=False,
        )
        with gr.Accordion("More settings", open=False):
            self._system_prompt = gr.Textbox(
                label="System prompt", lines=2, placeholder="Your own instructions, if any"
            )
            self._tighten = gr.Checkbox(label="Tighten the token limit as it succeeds")
            self._model = gr.Textbox(
                label="Model", placeholder="The preset's, or a Hub id or folder"
            )
            with gr.Row():
                self._tuning = {
                    name: gr.Textbox(label=CONTROLS[name], placeholder="usual", min_width=120)
                    for name in TUNING
                }
            self._llm = gr.Checkbox(label="Let the LLM judge decide the reward")
            self._trackers = gr.CheckboxGroup([*get_args(Tracker)], label="Also report to")
        self._start = gr.Button("Start training", variant="primary")
        self._command = controls.command_box("command")

    def _lay_out_seal(self) -> None:
        titles = [env.title for env in controls.environments(lambda env: env.shortenings)]
        with gr.Accordion("Phase 2: shorten with SEAL", open=False) as self._sealing:
            self._first = gr.Dropdown(
                label="Phase 1 run",
                info=f"A finished run of {' or '.join(titles)}. The model rewrites its own "
                "solutions, and keeps the edits that save tokens at the same accuracy.",
                interactive=True,
            )
            self._rounds = gr.Number(VISITOR_SEAL_ROUNDS, label="Rounds")
            self._seal = gr.Button("Start SEAL")
            self._seal_command = controls.command_box("seal-command")

    def _wire(self, tab: gr.Tab) -> None:
        on, view = self._site.on, self.view
        boxes: list[Any] = [
            self._env,
            self._preset,
            self._rules,
            self._steps,
            self._seed,
            self._use_weights,
        ]
        boxes += [self._tighten, self._model, self._llm, self._trackers]
        boxes += [self._use_own, self._plain, self._system_prompt, *self._tuning.values()]
        settings = self.reads = [*boxes, self._site.weights, self._site.own_tasks]
        sealing: list[Any] = [self._first, self._rounds]
        described = [self._command, self._unused, self._use_weights, self._use_own, self._plain]
        self.writes = [self._env, self._steps, self._preset, *described]
        on([tab.select, *(box.change for box in boxes)], self._describe, settings, described)
        chosen = [self._env.input, self._site.picked(self._preset)]
        on(chosen, self._choose_preset, boxes, [self._steps, self._preset])
        controls.reveal("run", self._start, self._seal)
        on([self._start.click], self._start_run, [*settings, *view.reads], view.writes, once=True)
        listing = [tab.select, self._sealing.expand, self._first.focus]
        on(listing, self._list_finished, sealing, [self._first])
        on([box.change for box in sealing], self._describe_seal, sealing, [self._seal_command])
        on([self._seal.click], self._start_seal, [*sealing, *view.reads], view.writes, once=True)

    def set_up_own_tasks(self, call: Call) -> Updates:
        name = self._site.uploaded(call).env.name
        call = call.having({self._env: name, self._use_own: True})
        preset = self._choose_preset(call)
        updates = {**preset, **self._describe(call.having({self._steps: preset[self._steps]}))}
        return {**updates, self._env: name, self._use_own: gr.update(visible=True, value=True)}

    def _config(self, call: Call) -> Recipe:
        env = get_environment(call[self._env])
        own = self._site.own_tasks_for(call, env.name) if call[self._use_own] else None
        saved = self._site.saved_weights(call, env)
        tuning = {name: _number(call.text(box), name) for name, box in self._tuning.items()}
        return configure(
            env.name,
            call.text(self._preset),
            rules=call[self._rules],
            steps=controls.whole_number(call[self._steps], "The number of steps"),
            seed=controls.whole_number(call[self._seed], "The seed"),
            weights=validate_weights(env, saved) if saved and call[self._use_weights] else None,
            tasks=own and str(own.path),
            columns=(own and own.columns) or None,
            reply_format="plain" if env.plain and call[self._plain] else None,
            system_prompt=call.text(self._system_prompt).strip() or None,
            tighten=bool(call[self._tighten]),
            model=call.text(self._model).strip() or None,
            judge="llm" if call[self._llm] else None,
            report_to=tuple(map(str, call[self._trackers] or ())),
            **tuning,
        )

    def _seal_config(self, call: Call) -> Recipe:
        first = known_run(call[self._first])
        call.caller.require_reader(first)
        rounds = controls.whole_number(call[self._rounds], "The number of rounds")
        return follow_up(first.config(), str(first.path), steps=rounds)

    def _describe(self, call: Call) -> Updates:
        try:
            config = self._config(call)
            command = _command(
                config.changed(tasks=Path(file).name) if (file := config.problem.tasks) else config
            )
        except InputError as error:
            command = f"# {for_the_page(error)}"
        env = get_environment(call[self._env])
        saved = controls.environments(lambda other: self._site.saved_weights(call, other))
        unused = [other.title for other in saved if other is not env]
        elsewhere = f"Your saved weights are for {' and '.join(unused)}, so this run has none."
        return {
            self._command: command,
            self._unused: notice(elsewhere) if unused and env not in saved else "",
            self._use_weights: gr.update(visible=env in saved),
            self._use_own: gr.update(visible=bool(self._site.own_tasks_for(call, env.name))),
            self._plain: gr.update(visible=bool(env.plain)),
        }

    def _describe_seal(self, call: Call) -> Updates:
        try:
            name = known_run(call[self._first]).name
            return {self._seal_command: _command(replace(self._seal_config(call), start=name))}
        except InputError as error:
            return {self._seal_command: f"# {for_the_page(error)}"}

    def _choose_preset(self, call: Call) -> Updates:
        config = configure(call.text(self._env), call.text(self._preset))
        info = PRESETS[config.preset].summary
        return {self._steps: config.stage.steps, self._preset: gr.update(info=info)}

    def _list_finished(self, call: Call) -> Updates:
        fitting = [env.name for env in controls.environments(lambda env: env.shortenings)]
        choices = [
            (run_label(run), key)
            for key, run in known_runs().items()
            if run.config().env in fitting and run.status() == "finished" and run.adapter.is_dir()
            if not run.config().problem.own_reward and call.caller.may_read(run)
        ]
        return {self._first: controls.offer(choices, call[self._first])}

    def _start_run(self, call: Call) -> Iterator[Updates]:
        yield from self.view.start(call, self._config(call))

    def _start_seal(self, call: Call) -> Iterator[Updates]:
        yield from self.view.start(call, self._seal_config(call))


def _number(text: str, name: str) -> float | None:
    try:
        number = float(text) if text.strip() else None
    except ValueError:
        raise SettingError(name, "must be a number, or empty.") from None
    whole = number is not None and number.is_integer() and name.endswith(("steps", "limit"))
    return int(number) if whole and number is not None else number


def _command(config: Recipe) -> str:
    return shlex.join(["polymath", *arguments(config)])
