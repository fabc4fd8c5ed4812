"""What the tabs share, and the one way in which a control is wired to its handler."""

import contextlib
import copy
import html
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import gradio as gr

from polymath.core.environment import Environment
from polymath.errors import InputError, PolymathError
from polymath.files.columns import Columns
from polymath.files.weights import validate_weights
from polymath.grading.judge import Judge
from polymath.serving.access import Access, Caller
from polymath.serving.load import LONG, LONG_TEXTS, check_visitors_text
from polymath.serving.players import Players
from polymath.ui.advice import for_the_page
from polymath.ui.background import Cancelled
from polymath.ui.result_area import ResultArea

Updates = dict[Any, Any]  # a new value, or a `gr.update`, for each component that changes

# Handlers in one lane wait for each other, so that a busy model never holds up scoring.
Lane = Literal["quick", "model", "long", "upload"]
_AT_ONCE: dict[Lane, int] = {"quick": 16, "model": 2, "long": 1, "upload": 1}
_SECRET = "polymath-visitor"
_UNASKED = ("tick", "change", "load")  # events that nobody waits for


@dataclass(frozen=True)
class Call:
    """One event: the values of the components that its handler reads, and who sent it."""

    values: Mapping[Any, Any]
    caller: Caller

    def __getitem__(self, component: Any) -> Any:
        return self.values[component]

    def text(self, component: Any) -> str:
        value = self.values[component]
        return "" if value is None else str(value)

    def having(self, values: Mapping[Any, Any]) -> "Call":
        """The same call, as it would be with these values on the page."""
        return Call({**self.values, **values}, self.caller)


@dataclass(frozen=True)
class OwnTasks:
    """What a visitor uploaded: an environment with their tasks, and the file that they came in."""

    env: Environment[Any]
    path: Path
    columns: Columns


Handler = Callable[[Call], Updates | Iterator[Updates]]


class Site:
    """Make it inside the page's `Blocks`."""

    def __init__(self, page: gr.Blocks, judge: Judge, access: Access, players: Players) -> None:
        self.page, self.judge, self.access, self.players = page, judge, access, players
        self.visitor_key = self.remembered("visitor", "")
        self.admin_token = gr.Textbox(
            label="Admin token",
            type="password",
            info="Lets you name models, train for longer, and use or stop any run. Press Enter.",
            visible=bool(access.token),
            render=False,
        )
        # This visitor's saved reward weights, by environment.
        self.weights = self.remembered("weights", {})
        self.run = gr.Textbox(label="Linked run", visible="hidden", container=False)
        self.own_tasks = gr.State(None)
        # It changes whenever a file of the Shorten tab does, or the way in which one is read.
        self.upload = gr.Textbox(visible="hidden", container=False)
        self.areas: list[ResultArea] = []
        self._writers = gr.State({})  # for each component, the newest call that has written it
        self._role = gr.State({})  # whether this page's caller is the admin, or has been
        self._call_numbers = itertools.count()

    @staticmethod
    def remembered(name: str, default: Any) -> gr.BrowserState:
        # Gradio's own secret is new at each start, and what the browser keeps would then be lost.
        return gr.BrowserState(default, storage_key=f"polymath-{name}", secret=_SECRET)

    def uploaded(self, call: Call) -> OwnTasks:
        own: OwnTasks | None = call[self.own_tasks]
        if own is None:
            raise InputError("Upload a task file in the Shorten tab first.")
        return own

    def own_tasks_for(self, call: Call, env: object) -> OwnTasks | None:
        own: OwnTasks | None = call[self.own_tasks]
        return own if own and own.env.name == env else None

    def saved_weights(self, call: Call, env: Environment[Any]) -> dict[str, float] | None:
        """As they were set, so they need not sum to 1."""
        saved = call[self.weights]
        mine = isinstance(saved, dict) and saved.get(env.name)
        if not isinstance(mine, dict):
            return None
        return {name: mine[name] for name in validate_weights(env, mine)}

    def tie(self, area: ResultArea, inputs: Sequence[Any], drawn: Sequence[Any]) -> None:
        """Before any handler is wired that writes `drawn`, which makes a new result."""
        area.inputs, area.drawn = inputs, drawn
        self.areas.append(area)
        compared = [area.stamp, *inputs]
        self.in_browser([one.change for one in compared], area.script, compared)

    def in_browser(
        self,
        triggers: Sequence[Any],
        script: str,
        inputs: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
    ) -> None:
        terms: dict[str, Any] = {"api_visibility": "private", "trigger_mode": "multiple"}
        gr.on([*triggers], None, [*inputs], [*outputs], js=script, **terms)

    def picked(self, picker: gr.Dropdown) -> Any:
        """The event of a person choosing another value. Gradio's `input` fires on any blur."""
        signal, key = gr.HTML("0", visible="hidden"), picker._id
        self.in_browser([picker.focus], f"(value) => polymath.note({key}, value)", [picker])
        self.in_browser(
            [picker.input], f"(value) => polymath.pick({key}, value)", [picker], [signal]
        )
        return signal.change

    def signed_out(self, call: Call) -> bool:
        return bool(call[self._role].get("signed_out"))

    def _forget(self, session: str) -> Updates:
        """Put a page's states back as they began. They hold the admin's files and episodes."""
        kept, fresh = self.page.state_holder[session], {}
        for state in self.page.blocks.values():
            if isinstance(state, gr.State) and state is not self._role:
                state.delete_callback(kept[state._id])
                fresh[state] = kept[state._id] = copy.deepcopy(state.value)
        return fresh

    def on(
        self,
        triggers: Sequence[Any],
        handler: Handler,
        reads: Sequence[Any],
        writes: Iterable[Any],
        *,
        lane: Lane = "quick",
        once: bool = False,
        newest_wins: bool = False,
        prefix: str = "",
    ) -> None:
        """A burst of events ends with the last one. With `once`, those during a call are lost.

        Among handlers with `newest_wins`, a slow call never overwrites what a later one drew.
        `prefix` names a handler that is wired twice.
        """

        outputs = list(dict.fromkeys(writes))
        areas = [area for area in self.areas if not set(outputs).isdisjoint(area.drawn)]

        def call(values: Mapping[Any, Any], request: gr.Request) -> Call:
            token, key = (str(values[c] or "") for c in (self.admin_token, self.visitor_key))
            caller = self.access.caller(request.headers, token, key)
            role = values[self._role]
            if role.get("admin") and not caller.admin:
                values = {**values, **self._forget(str(request.session_hash))}
                role["signed_out"] = True
            role["admin"] = caller.admin
            return Call(values, caller)

        def stream(values: Mapping[Any, Any], request: gr.Request) -> Iterator[Any]:
            number, writers = next(self._call_numbers), values[self._writers] if newest_wins else {}
            made, shown = call(values, request), dict(values)
            with _as_message(made.caller), contextlib.suppress(Cancelled):
                typed = sum(len(value) for value in values.values() if isinstance(value, str))
                if not made.caller.admin:
                    check_visitors_text(typed)
                with LONG_TEXTS if typed > LONG else contextlib.nullcontext():
                    result = handler(made)
                # Gradio blanks every output of a stream that ends without a frame.
                for updates in [result] if isinstance(result, dict) else _at_least_one(result):
                    fresh = {c: u for c, u in updates.items() if writers.get(c, 0) <= number}
                    writers.update(dict.fromkeys(fresh, number))
                    shown |= _values(fresh)
                    yield _copied(fresh) | _stamps(areas, fresh, shown) or gr.skip()

        def single(values: Mapping[Any, Any], request: gr.Request) -> Any:
            return next(stream(values, request), gr.skip())

        name = prefix + handler.__qualname__.lower().replace("._", "_").replace(".", "_")
        awaited = [trigger for trigger in triggers if _awaited(trigger)]
        if awaited:
            self.in_browser(awaited, f"() => polymath.work('{name}', true)")
        event = gr.on(
            list(triggers),
            stream if inspect.isgeneratorfunction(handler) else single,
            inputs={*reads, self.admin_token, self.visitor_key, self._writers, self._role},
            outputs=[*outputs, *(area.stamp for area in areas)],
            api_name=name,
            api_visibility="private",
            # Gradio's own check fails an event that was sent just before a picker's choices
            # changed. So handlers check their values, and only an upload goes through Gradio's.
            preprocess=any(isinstance(component, gr.File) for component in reads),
            show_progress="hidden",
            # Or, at each message, the browser copies every output to give it a hidden status.
            show_progress_on=[],
            trigger_mode="once" if once else "always_last",
            concurrency_id=lane,
            concurrency_limit=_AT_ONCE[lane],
        )
        if awaited:
            ended = f"() => polymath.work('{name}', false)"
            for after in (event.then, event.failure):  # the browser skips `then` after a refusal
                after(None, js=ended, api_visibility="private")


def _awaited(trigger: Any) -> bool:
    """An HTML component's change is a `picked` event."""
    return trigger.event_name not in _UNASKED or isinstance(trigger.__self__, gr.HTML)


def _at_least_one(frames: Iterator[Updates]) -> Iterator[Updates]:
    yield next(frames, {})
    yield from frames


def _values(updates: Updates) -> Updates:
    """What these leave in their components."""
    changes = {c: u for c, u in updates.items() if type(u) is dict and "__type__" in u}
    kept = {c: u for c, u in updates.items() if c not in changes}
    return kept | {c: change["value"] for c, change in changes.items() if "value" in change}


def _stamps(areas: Sequence[ResultArea], updates: Updates, values: Mapping[Any, Any]) -> Updates:
    stamps = {}
    for area in areas:
        drawn = [updates[part] for part in area.drawn if part in updates]
        if drawn and (stamp := area.stamped(values)):
            stamps[area.stamp] = stamp if any(drawn) else ""  # an empty one is never outdated
    return stamps


def _copied(updates: Updates) -> Updates:
    """Gradio takes an update apart as it sends it, and the handler may go on to read it."""
    return {key: dict(value) if type(value) is dict else value for key, value in updates.items()}


@contextlib.contextmanager
def _as_message(caller: Caller) -> Iterator[None]:
    try:
        yield
    except PolymathError as error:
        message = caller.told(for_the_page(error))
        # Gradio draws a message as HTML, and this one may quote what was typed.
        raise gr.Error(html.escape(message), title="Not done", print_exception=False) from None
