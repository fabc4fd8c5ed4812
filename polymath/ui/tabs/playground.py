"""Answer one question by hand, and see exactly what the reward pays for."""

import json
import random
from typing import Any

import gradio as gr

from polymath.core.display import Table
from polymath.core.environment import Environment
from polymath.core.episode import OUTCOMES, Score
from polymath.core.loop import replay
from polymath.core.task import DIFFICULTIES, RULES, Settings, Task
from polymath.envs import get_environment
from polymath.errors import InputError
from polymath.ui import controls
from polymath.ui.controls import Choices, ReplyForm
from polymath.ui.markup import render, rounded_parts
from polymath.ui.result_area import ResultArea
from polymath.ui.site import Call, Site, Updates

# Gradio reloads the page after a cut in the network, so the browser keeps what was typed.
_KEEP = """(recalled, ...values) => {
    if (recalled) sessionStorage.playground = JSON.stringify(values);
}"""
_RECALL = "(recalled) => recalled || sessionStorage.playground || '[]'"


class Playground:
    def __init__(self, site: Site, tab: gr.Tab) -> None:
        self._site = site
        envs = controls.environments(lambda env: not env.multi_turn)
        questions = _questions(envs[0], DIFFICULTIES[0])
        task = envs[0].find_task(questions[0][1])
        self._totals = gr.State({})  # (sum of rewards, count), by environment and rules
        with gr.Row():
            with gr.Column(scale=2, min_width=330):
                self._env = controls.environment_picker(envs)
                self._tier = gr.Radio(DIFFICULTIES, value=DIFFICULTIES[0], label="Difficulty")
                self._task = gr.Dropdown(questions, label="Question", interactive=True)
                self._form = ReplyForm(envs[0].form(task))
                self._rules = controls.rules_picker()
                with gr.Row():
                    submit = gr.Button("Submit & Score", variant="primary")
                    another = gr.Button("Another question")
            with gr.Column(scale=3, min_width=330, elem_id="scorecard"):
                self._prompt = gr.HTML(render("question", task=task))
                area = ResultArea("score-area", "Press Submit & Score for this reply.")
                with area.column:
                    self._card = gr.HTML(self._scorecard(envs[0], task))
        picked = [self._env, self._tier, self._task]
        self._typed: list[Any] = [*picked, *self._form.inputs, self._rules]
        site.tie(area, self._typed, [self._card])
        shown = [self._task, self._prompt, self._card]
        self._draft = gr.Textbox(visible="hidden", container=False)
        site.in_browser([one.change for one in self._typed], _KEEP, [self._draft, *self._typed])
        site.in_browser([tab.select], _RECALL, [self._draft], [self._draft])
        site.on([self._draft.change], self._restore, [self._draft], [*self._typed, *shown])
        site.on([self._env.input], self._choose_environment, picked, [*shown, *self._form.inputs])
        site.on([self._tier.input, another.click], self._draw_question, picked, shown)
        site.on([site.picked(self._task)], self._show_question, picked, shown[1:])
        reads = [*self._typed, self._totals]
        controls.reveal("scorecard", submit)
        site.on([submit.click], self._score, reads, [self._card, self._totals], once=True)

    def _choose_environment(self, call: Call) -> Updates:
        env, updates = get_environment(call[self._env]), self._draw_question(call)
        return updates | self._form.show(env.form(env.find_task(updates[self._task]["value"])))

    def _draw_question(self, call: Call) -> Updates:
        questions = _questions(get_environment(call[self._env]), call[self._tier])
        if not questions:
            raise InputError("There is no question of that difficulty. Pick another.")
        _, task = random.choice(questions)
        shown = self._show_question(call.having({self._task: task}))
        return {self._task: controls.offer(questions, task), **shown}

    def _show_question(self, call: Call) -> Updates:
        env = get_environment(call[self._env])
        task = env.find_task(call[self._task])
        return {self._prompt: render("question", task=task), self._card: self._scorecard(env, task)}

    def _restore(self, call: Call) -> Updates:
        try:
            values = dict(zip(self._typed, json.loads(call.text(self._draft)), strict=True))
            env = get_environment(values[self._env])
            form = self._form.show(env.form(env.find_task(values[self._task])))
        except (ValueError, TypeError, InputError):  # there is none, or it is of another release
            return {}
        questions = controls.offer(_questions(env, values[self._tier]), values[self._task])
        return {
            **values,
            **{box: update | {"value": values[box]} for box, update in form.items()},
            **self._show_question(call.having(values)),
            self._task: questions,
        }

    def _score(self, call: Call) -> Updates:
        env, rules = get_environment(call[self._env]), call[self._rules]
        task = env.find_task(call[self._task])
        replies = [self._form.reply(call, env, task)]
        other_rules = next(name for name in RULES if name != rules)
        score, other = (
            replay(env, task, replies, Settings(rules=name, judge=self._site.judge))
            for name in (rules, other_rules)
        )
        total, count = call[self._totals].get((env.name, rules), (0.0, 0))
        if score.reward is not None:
            total, count = total + score.reward, count + 1
        card = self._scorecard(
            env,
            task,
            score=score,
            rules=rules,
            other=other,
            other_rules=other_rules,
            average=total / count if count else None,
            count=count,
        )
        totals = {**call[self._totals], (env.name, rules): (total, count)}
        return {self._card: card, self._totals: totals}

    def _scorecard(self, env: Environment[Any], task: Task, **scored: Any) -> str:
        judge = type(self._site.judge).__name__
        values = {"score": None, "judge": judge, **scored}
        components = _components(env, values["score"])
        return render("scorecard", env=env, task=task, components=components, **values)


def _components(env: Environment[Any], score: Score | None) -> Table:
    values = score.components if score and score.outcome in OUTCOMES else {}
    names = list(env.weights or values)
    columns = {
        "Component": [name.replace("_", " ") for name in names],
        "Score": [f"{values[name]:.3f}" if name in values else "–" for name in names],
    }
    if env.weights:
        adds = rounded_parts([env.weights[n] * values[n] if n in values else None for n in names])
        columns["Weight"] = [f"{weight:.2f}" for weight in env.weights.values()]
        columns["Adds"] = ["–" if add is None else f"{add:+z.3f}" for add in adds]
    return Table("Components", tuple(columns), tuple(zip(*columns.values(), strict=True)))


def _questions(env: Environment[Any], tier: str) -> Choices:
    """The curriculum draws from the training split."""
    return controls.task_choices(task for task in env.tasks("train") if task.difficulty == tier)
