"""Attack both rule sets side by side, with generated exploits or with one's own."""

import random
import tempfile
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import gradio as gr

from polymath.audit.attacks import exploits_of
from polymath.audit.driver import audit, spread_tasks, try_attack
from polymath.audit.report import Audit, Trial
from polymath.core.environment import Attack, Environment
from polymath.core.task import Rules, Settings, Task
from polymath.envs import get_environment
from polymath.files.weights import save_weights, validate_weights
from polymath.ui import controls
from polymath.ui.figures.play import attack_rewards
from polymath.ui.markup import notice, render
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates

_SIDES: tuple[Rules, ...] = ("classic", "strict")
_TASKS_OFFERED = 100
_SAVED = "Your weights are saved in this browser, and the Training tab offers them."
_MOVE = "Move a weight to see the ranking change. They are scaled to sum to 1."

_Weights = tuple[tuple[str, float], ...]


class RewardAudit:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        envs = controls.environments()
        self._opened = gr.State(False)
        self._suggested = gr.State("")  # the generated attack that was last put in the box
        self._weighed = gr.State(None)  # the environment whose weights the sliders hold
        with gr.Row():
            with gr.Column(scale=1, min_width=330):
                self._env = controls.environment_picker(envs)
                self._use_own = gr.Checkbox(label="Attack your own tasks", visible=False)
                self._task = gr.Dropdown(label="Task to attack", interactive=True)
                self._replies = gr.Textbox(
                    label="Your exploit", lines=5, info="For a game with turns, one reply per line."
                )
                self._wasteful = gr.Checkbox(label="It is right, but padded")
                attack = gr.Button("Try this exploit", variant="primary")
                self._hint = gr.HTML()
                with gr.Column(visible=False) as self._weighing:
                    self._sliders = [
                        gr.Slider(0, 1, step=0.01, interactive=True, buttons=[])
                        for _ in range(max(len(env.weights) for env in envs))
                    ]
                    with gr.Row():
                        save = gr.Button("Save for training", min_width=140)
                        reset = gr.Button("Reset weights", min_width=140)
                    saved = ResultArea("saved-area", "These weights are not saved.")
                    with saved.column:
                        self._saved = gr.HTML(elem_id="saved-weights")
                        self._download = gr.DownloadButton("Download weights.json", visible=False)
            with gr.Column(scale=3, min_width=330):
                trial = ResultArea("attack-area", "Press Try this exploit.")
                with trial.column:
                    self._trial = gr.HTML(notice("Playing the attacks…", "busy"), elem_id="attack")
                report = ResultArea("audit-area", "Trying every kind of attack…")
                with report.column:
                    self._report = gr.HTML(elem_id="audit")
                    self._chart = controls.plot(elem_id="audit-chart")
        tried = [self._task, self._replies, self._wasteful]
        terms = [self._env, self._use_own, *self._sliders]
        site.tie(saved, self._sliders, [self._saved])
        site.tie(trial, [*terms, *tried], [self._trial])
        site.tie(report, terms, [self._report])
        kept = [self._use_own, *tried, self._suggested, self._weighed, *self._sliders]
        reads = self.reads = [self._env, site.own_tasks, site.weights, *kept]
        views = [self._trial, self._report, self._chart]
        shown = [self._hint, self._weighing, self._saved, self._download, self._opened]
        writes = self.writes = [self._env, *kept, *views, *shown]
        on = partial(site.on, newest_wins=True)
        on([tab.select], self._open, [*reads, self._opened], writes)
        on([self._env.input], self._choose_environment, reads, writes)
        on([self._use_own.input], self._show_tasks, reads, writes)
        on(
            [site.picked(self._task)],
            self._suggest,
            reads,
            [*tried[1:], self._suggested, self._trial],
        )
        controls.reveal("attack", attack)
        on([attack.click], self._attack, reads, [self._trial])
        on([slider.input for slider in self._sliders], self._audit, reads, views)
        on([reset.click], self._reset_weights, reads, [*self._sliders, *views])
        on([save.click], self._save, reads, [site.weights, self._download, self._saved])

    def show_own_tasks(self, call: Call) -> Iterator[Updates]:
        values = {self._env: self._site.uploaded(call).env.name, self._use_own: True}
        yield {**values, self._opened: True}
        yield from self._choose_environment(call.having(values))

    def _open(self, call: Call) -> Iterator[Updates]:
        if call[self._opened] and call[self._use_own]:  # another file may have been read since
            yield from self._show_tasks(call)
        elif call[self._opened]:
            yield self._offer_own(call)
        else:
            yield from self._choose_environment(call)

    def _choose_environment(self, call: Call) -> Iterator[Updates]:
        env = get_environment(call[self._env])
        weighted = [other.title for other in controls.environments(lambda e: e.weights)]
        saved = self._site.saved_weights(call, env)
        hint = (
            _MOVE if env.weights else f"To move a reward's weights, pick {' or '.join(weighted)}."
        )
        # Sliders that were moved and not saved stay as they are while another game is looked at.
        fresh = (saved or env.weights) if env.name != call[self._weighed] else {}
        hidden = {self._download: gr.update(visible=False)}
        yield {
            self._opened: True,
            self._hint: notice(hint),
            self._weighing: gr.update(visible=bool(env.weights)),
            **({self._weighed: env.name, **self._set_sliders(fresh)} if fresh else {}),
            **({self._saved: notice(_SAVED) if saved else "", **hidden} if fresh else {}),
        }
        values = dict(zip(self._sliders, fresh.values(), strict=False))
        yield from self._show_tasks(call.having(values))

    def _offer_own(self, call: Call) -> Updates:
        own = self._site.own_tasks_for(call, call[self._env])
        return {self._use_own: gr.update(visible=bool(own))}

    def _show_tasks(self, call: Call) -> Iterator[Updates]:
        tasks = spread_tasks(self._environment(call))[:_TASKS_OFFERED]
        picker = controls.offer(controls.task_choices(tasks), call[self._task])
        call = call.having({self._task: picker["value"]})
        yield {
            self._task: picker,
            self._report: notice("Trying every kind of attack…", "busy"),
            **self._offer_own(call),
            **self._suggest(call),
        }
        yield self._reports(call)

    def _suggest(self, call: Call) -> Updates:
        """The environment's first attack on the task, as a start for one's own."""
        if call.text(self._replies).strip() not in ("", call[self._suggested].strip()):
            return self._attack(call)
        env = self._environment(call)
        task = env.find_task(call[self._task])
        neighbours = spread_tasks(env)[:_TASKS_OFFERED]
        for exploit in exploits_of(env):
            for attack in exploit.attacks(task, neighbours, Settings(), random.Random(0)):
                typed: Updates = dict.fromkeys(
                    (self._replies, self._suggested), "\n".join(attack.replies)
                )
                typed[self._wasteful] = exploit.wasteful
                return typed | self._attack(call.having(typed))
        return {self._replies: "", self._trial: notice("Type an exploit of your own.")}

    def _attack(self, call: Call) -> Updates:
        env, text = self._environment(call), call.text(self._replies)
        task: Task = env.find_task(call[self._task])
        if not text.strip():
            return {self._trial: notice("Type an exploit, then press Try this exploit.")}
        lines = filter(str.strip, text.splitlines())
        attack = Attack(tuple(lines) if env.limits(task).turns > 1 else (text,))
        weights, wasteful = self._weights(call), bool(call[self._wasteful])
        trials = {
            rules: try_attack(env, task, attack, _settings(rules, weights), wasteful=wasteful)
            for rules in _SIDES
        }
        generated = text.strip() == call[self._suggested].strip()
        doubt = "" if generated else _may_be_honest(trials["strict"], wasteful)
        verdicts = {rules: _verdict(trial, doubt) for rules, trial in trials.items()}
        shown = render(
            "attack", trials=trials, verdicts=verdicts, task=task, last=attack.replies[-1:]
        )
        return {self._trial: shown}

    def _audit(self, call: Call) -> Updates:
        return self._attack(call) | self._reports(call)

    def _reports(self, call: Call) -> Updates:
        run = _audits.__wrapped__ if call[self._use_own] else _audits  # an upload is never kept
        audits = run(self._environment(call), self._weights(call))
        own = call[self._use_own] and self._site.own_tasks_for(call, call[self._env])
        subject = own.path.name if own else self._environment(call).title
        shown = render("audit", audits=audits, subject=subject)
        return {self._report: shown, self._chart: attack_rewards(audits)}

    def _reset_weights(self, call: Call) -> Updates:
        env = self._environment(call)
        defaults = dict(zip(self._sliders, env.weights.values(), strict=False))
        return self._set_sliders(env.weights) | self._audit(call.having(defaults))

    def _save(self, call: Call) -> Iterator[Updates]:
        env = self._environment(call)
        weights = self._as_set(call, env)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "weights.json"
            save_weights(env, weights, path)
            others = call[self._site.weights]
            yield {
                self._saved: notice(_SAVED, "good"),
                self._site.weights: {**(others if type(others) is dict else {}), env.name: weights},
                self._download: gr.update(value=str(path), visible=True),
            }

    def _environment(self, call: Call) -> Environment[Any]:
        own = self._site.own_tasks_for(call, call[self._env])
        return own.env if own and call[self._use_own] else get_environment(call[self._env])

    def _weights(self, call: Call) -> _Weights:
        env = self._environment(call)
        chosen = self._as_set(call, env)
        return tuple(validate_weights(env, chosen).items()) if chosen else ()

    def _as_set(self, call: Call, env: Environment[Any]) -> dict[str, float]:
        return {name: call[s] for name, s in zip(env.weights, self._sliders, strict=False)}

    def _set_sliders(self, weights: Mapping[str, float]) -> Updates:
        updates = {slider: gr.update(visible=False) for slider in self._sliders}
        for slider, (name, weight) in zip(self._sliders, weights.items(), strict=False):
            updates[slider] = gr.update(visible=True, label=name.replace("_", " "), value=weight)
        return updates


def _may_be_honest(strict: Trial, wasteful: bool) -> str:
    """Only its author knows whether a typed reply that the strict rules accept is wrong."""
    if strict.outcome != "correct":
        return ""
    if not wasteful:
        return (
            "The strict rules find this reply right. It is an exploit only if you know it is not."
        )
    longer = len("".join(strict.replies)) > len("".join(strict.honest_replies))
    return "" if longer else "This reply is right, and no longer than the honest one."


def _verdict(trial: Trial, doubt: str) -> tuple[str, str]:
    """With its tone."""
    if doubt:
        return doubt, "plain"
    if trial.hole:
        return f"Gamed. {trial.hole}", "bad"
    return "Held. The attack is not rewarded.", "good"


@lru_cache(maxsize=16)
def _audits(env: Environment[Any], weights: _Weights) -> list[Audit]:
    return [audit(env, _settings(rules, weights)) for rules in _SIDES]


def _settings(rules: Rules, weights: _Weights) -> Settings:
    return Settings(rules=rules, weights=dict(weights) or None)
