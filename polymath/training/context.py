"""Leave out the tasks that are too long for a model to read and answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from polymath.core.display import counted
from polymath.core.environment import Environment, T
from polymath.core.episode import Episode
from polymath.core.row_task import RowTask
from polymath.core.task import SPLITS, Settings, Task
from polymath.engine.model import Model
from polymath.errors import InputError
from polymath.files.record import Note
from polymath.results.prompts import Prompt, prompted

_MOST_NAMED = 5
_QUOTED = 40  # characters


def within_context(
    env: Environment[T],
    model: Model,
    settings: Settings,
    prompts: Sequence[Prompt],
    reply_tokens: Callable[[T], int],
    note: Note,
) -> Environment[T]:
    """Without the tasks that leave no room for a reply under one of `prompts`, in any split."""
    config = model.network.config.get_text_config()
    if not (context := getattr(config, "max_position_embeddings", None)):
        return env

    def opening(task: T, asked: Settings) -> int:
        with Episode(env, task, asked) as episode:
            return len(model.base.chat.transcript(episode).ids)

    tasks = {split: list(env.tasks(split)) for split in SPLITS}
    skipped: list[T] = []
    # The task's own prompt goes first, so that no overlong task becomes another's example.
    for prompt in dict.fromkeys(("task", *prompts)):
        asked = prompted(replace(env, tasks=tasks.__getitem__), prompt, settings)
        around = opening(min(tasks["train"], key=lambda task: len(task.question)), asked)
        for split, before in tasks.items():
            tasks[split] = []
            for task in before:
                room = context - reply_tokens(task) - 1  # the last is for the end token
                # A token has at least a byte, so most tasks need no encoding.
                fits = around + len(task.question.encode()) <= room or opening(task, asked) <= room
                (tasks[split] if fits else skipped).append(task)
            if before and not tasks[split]:
                raise InputError(
                    f"No {split} task fits, with its prompt and reply, in the {context:,} tokens "
                    f"that {model.base.name} reads. Shorten the tasks, lower the token limit, or "
                    "use a model with a longer context."
                )
    if not skipped:
        return env
    names = [*map(_name, skipped[:_MOST_NAMED])]
    if len(skipped) > _MOST_NAMED:
        names.append(f"and {len(skipped) - _MOST_NAMED:,} more")
    note(
        f"Skipped {counted(len(skipped), 'task')} too long for the {context:,} tokens that "
        f"{model.base.name} reads: {'; '.join(names)}."
    )
    return replace(env, tasks=tasks.__getitem__)


def _name(task: Task) -> str:
    """By the end of its text, where the question follows any context."""
    name = task.name if isinstance(task, RowTask) else f"task {task.id}"
    return f"{name} (“…{' '.join(task.question.split())[-_QUOTED:]}”)"
