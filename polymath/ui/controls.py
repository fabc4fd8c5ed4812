"""Controls that several tabs have, and the reading of their values."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gradio as gr

from polymath.core.display import Field
from polymath.core.environment import Environment
from polymath.core.task import RULES, Task
from polymath.envs import all_environments
from polymath.errors import InputError
from polymath.ui.markup import render
from polymath.ui.site import Call, Updates

Choices = list[tuple[str, str]]  # a label, and the value that it stands for

FORM_FIELDS = 4  # the most that an environment's form may have
_LABEL_CHARACTERS = 90


def environments(
    keep: Callable[[Environment[Any]], object] = lambda env: True,
) -> list[Environment[Any]]:
    return [env for env in all_environments() if keep(env)]


def environment_picker(among: Sequence[Environment[Any]], **more: Any) -> gr.Radio:
    choices = [(env.title, env.name) for env in among]
    shown = {"label": "Environment", "visible": len(among) > 1, "value": among[0].name, **more}
    return gr.Radio(choices, **shown)


def rules_picker() -> gr.Radio:
    choices = [(rules.capitalize(), rules) for rules in RULES]
    return gr.Radio(choices, value=RULES[0], label="Rules")


def player_picker(label: str, choices: Choices | None = None) -> gr.Dropdown:
    """An admin may also type any policy of the command line into it."""
    return gr.Dropdown(choices, label=label, allow_custom_value=True, min_width=140)


def task_choices(tasks: Iterable[Task]) -> Choices:
    """Numbered, since tasks may read alike. A passage above a question is left out."""
    asked = ((task, task.question.rpartition("\n\n")[2]) for task in tasks)
    return [
        (f"{number}. {task.difficulty} · {question}"[:_LABEL_CHARACTERS], task.id)
        for number, (task, question) in enumerate(asked, start=1)
    ]


def held_out_choices(env: Environment[Any]) -> Choices:
    return task_choices([*env.examples, *env.tasks("test")])


def offer(choices: Choices, current: object = None) -> Any:
    """New choices for a picker, which keeps `current` if it is among them."""
    values = [value for _, value in choices]
    return gr.update(
        choices=choices, value=current if current in values else next(iter(values), None)
    )


def reveal(elem_id: str, *buttons: gr.Button) -> None:
    """On a phone a button's result lands below the controls, out of sight. Scroll to it.

    Call it before a button's handler is wired: Gradio runs a click's listeners one after another.
    """
    script = f"""() => {{
        const result = document.getElementById("{elem_id}");
        if (result.getBoundingClientRect().top > innerHeight - 200) result.scrollIntoView();
    }}"""
    gr.on([button.click for button in buttons], None, js=script, api_visibility="private")


def warn_of_unknown_run() -> None:
    gr.Warning("The run that the link names is not in the list, so another is shown.", title="")


def step(number: int, title: str, hint: str) -> None:
    gr.HTML(render("step", number=number, title=title, hint=hint))


def command_box(name: str) -> gr.Textbox:
    label = "The same from a terminal"
    return gr.Textbox(label=label, interactive=False, lines=2, buttons=["copy"], elem_id=name)


def whole_number(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1:
        raise InputError(f"{name} must be a whole number.")
    return int(value)


def plot(**more: Any) -> gr.Plot:
    return gr.Plot(show_label=False, min_width=320, **more)


class ReplyForm:
    """An environment's form. Its inputs are made once and relabelled, so typing is never lost."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._slots = []
        for choice, text in self._settings(fields):
            self._slots.append((gr.Radio(**choice), gr.Textbox(**text)))
        self.inputs = [component for slot in self._slots for component in slot]

    def show(self, fields: Sequence[Field]) -> Updates:
        settings = (one for pair in self._settings(fields) for one in pair)
        return {c: gr.update(**one) for c, one in zip(self.inputs, settings, strict=True)}

    def reply(self, call: Call, env: Environment[Any], task: Task) -> str:
        values = {
            field.name: call.text(choice if field.kind == "choice" else text)
            for field, (choice, text) in zip(env.form(task), self._slots, strict=False)
        }
        return env.compose(values)

    @staticmethod
    def _settings(fields: Sequence[Field]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        if len(fields) > FORM_FIELDS:
            raise InputError(f"A form may have {FORM_FIELDS} fields. Play this one in raw mode.")
        hidden: dict[str, Any] = {"visible": False, "value": None, "interactive": True}
        settings = [(hidden, hidden)] * FORM_FIELDS
        for place, field in enumerate(fields):
            shown = {**hidden, "visible": True, "label": field.label, "value": field.default}
            lines = 3 if field.kind == "paragraph" else 1
            text = {
                **shown,
                "placeholder": field.placeholder,
                "lines": lines,
                "max_lines": 3 * lines - 2,
            }
            choice = {**shown, "choices": list(field.choices)}
            settings[place] = (choice, hidden) if field.kind == "choice" else (hidden, text)
        return settings
