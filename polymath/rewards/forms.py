"""The form in which a reward expects a reply, and what stands in it for a row's answer."""

import json
import re
from dataclasses import dataclass, replace
from typing import Literal

from polymath.core.row_task import AnsweredRowTask, RowTask, read_task, spelled, without_key
from polymath.grading.key import AnswerKey, Kind
from polymath.grading.kinds import settled
from polymath.grading.match import choice, yes_no
from polymath.grading.whole import item_set, json_value, sql

ANSWER, WORKING = "{answer}", "{working}"
SOME_WORKING = "Let me see."  # for a form that must have some
TAG = re.compile(r"<([A-Za-z]\w{0,30})>")
MARK = re.compile(r"</?\w+>|\[/?[A-Z_]+\]|\\\w+\{|#{2,}|[A-Z][\w ]*:")

# What stands for a row's answer: our key, its cell, a choice's option, either word for yes, all
# the items of a list with commas or as JSON, or several calls with a line or a pair of tags each.
Spelling = Literal["key", "option", "cell", "yes", "true", "items", "list", "lines", "blocks"]

_OPPOSITES = {"yes": "no", "true": "false"}
_BLOCK = re.compile(r"<(\w+)>\s*((?:(?!</?\1>).)+?)\s*</\1>|```\w*\n(.+?)\s*```", re.DOTALL)


@dataclass(frozen=True)
class Form:
    template: str = ANSWER  # with `ANSWER`, and perhaps `WORKING`
    spelling: Spelling = "key"
    column: str | None = None  # that has a right reply, in place of the answer's. "": none has
    # The reward checks a solution, so it alone can tell whether another reply is right too.
    open: bool = False

    @property
    def is_json(self) -> bool:
        return '{"' in self.template

    @property
    def takes_working(self) -> bool:
        return WORKING in self.template

    @property
    def _between(self) -> str:
        """What parts two calls, where they do not stand in a list."""
        tags = re.search(rf"(<\w+>\s*){ANSWER}(\s*</\w+>)", self.template)
        if self.spelling == "blocks" and tags:
            return f"{tags[2]}\n{tags[1]}"
        return "\n" if self.spelling in ("lines", "blocks") else ""

    def write(self, answer: str, working: str = "") -> str:
        """Working goes before a form that has no place for it."""
        if self.spelling == "list" and not answer.startswith("["):
            answer = spelled(item_set.items_in(answer))
        if self._between and json_value.fits(answer):
            calls = json_value.parse(answer)
            answer = self._between.join(map(spelled, calls)) if isinstance(calls, list) else answer
        if self.is_json:
            quote = f'"{ANSWER}"' in self.template
            answer = json.dumps(answer, ensure_ascii=False)[1:-1] if quote else answer
            working = json.dumps(working, ensure_ascii=False)[1:-1]
        lead = f"{working}\n" if working and not self.takes_working else ""
        parts = (p.replace(WORKING, working or SOME_WORKING) for p in self.template.split(ANSWER))
        return lead + answer.join(parts)

    def keyed(self, task: RowTask) -> RowTask:
        """The task with the key that the reward holds it to, if that is known."""
        if self.column is not None:
            row = {"question": task.question, "answer": task.cells.get(self.column)}
            found = read_task(row)
            if not isinstance(found, AnsweredRowTask):
                return without_key(task)
            task = AnsweredRowTask(**vars(without_key(task)), key=found.key)
        if isinstance(task, AnsweredRowTask) and self.spelling in ("items", "list"):
            return (
                task
                if task.key.kind is Kind.SET
                else replace(task, key=settled(task.key, Kind.SET))
            )
        return task

    def answer_to(self, task: AnsweredRowTask) -> str:
        key = task.key
        if self.spelling == "cell":
            return spelled(task.cells.get(self.column)) if self.column else task.cell
        if self.spelling == "option" and key.kind is Kind.CHOICE and key.options:
            return key.options[choice.place_of(key, key.answer[0]) or 0]
        if self.spelling in _OPPOSITES and key.kind is Kind.YES_NO:
            return self.spelling if yes_no.polarity(key.answer[0]) else _OPPOSITES[self.spelling]
        answer = key.example or " and ".join(point[0] for point in key.points)
        return re.sub(r"^\$([^$]+)\$$", r"\1", answer)

    def narrowed(self, task: AnsweredRowTask) -> tuple["Form", AnsweredRowTask]:
        """Where the answer is a call or a query in tags, they are a part of the form.

        Of several, the last is the answer. Words outside them are working, which is never run.
        """
        whole = self.answer_to(task) if task.key.kind.is_whole else ""
        for block in reversed([*_BLOCK.finditer(whole)]):
            text = block[2] or block[3]
            for inner in (text, text.rpartition("\n")[2]):
                if json_value.fits(inner) or sql.fits(inner):
                    before, _, after = whole.rpartition(inner)
                    before = _BLOCK.sub(_as_working, before)
                    template = self.template.replace(ANSWER, before + ANSWER + after)
                    key = settled(AnswerKey(task.key.question, (inner,)), None, task.key.options)
                    return Form(template), replace(task, key=key)
        return self, task

    def inside(self, reply: str) -> str:
        """What stands in the answer's place. A reply that has not the form is taken whole."""
        lead, _, tail = self.template.partition(ANSWER)
        opening, closing = lead.rpartition(WORKING)[2].strip(), tail.partition(WORKING)[0].strip()
        if opening not in reply and (tags := TAG.findall(opening)):
            opening = f"<{tags[-1]}>"
        _, opened, rest = reply.partition(opening) if opening else ("", "", reply)
        if opening and not opened:
            return reply
        return rest.rpartition(closing)[0] if closing and closing in rest else rest

    def as_a_list(self, reply: str) -> str:
        """What stands in the answer's place, with its calls put back into a list."""
        if not self._between:
            return self.inside(reply)
        parts = re.split(r"\s*".join(self._between.split()) or "\n", self.inside(reply).strip())
        return f"[{','.join(parts)}]"

    def read(self, reply: str) -> str:
        """The reply as our own grader should see it, which knows only the usual tags."""
        if name := re.search(rf'"(\w+)": "?{ANSWER}', self.template):
            return reply.replace(f'"{name[1]}"', '"answer"')
        holder = re.search(rf"{ANSWER}\}}?\s*</(\w+)>", self.template)
        for tag in TAG.findall(self.template) if holder else ():
            usual = "answer" if holder and tag == holder[1] else "think"
            # A mark with no closing twin opens nothing: it may well be what ends the thinking.
            opening = f"<{usual}>" if f"</{tag}>" in self.template else "</think>"
            reply = reply.replace(f"<{tag}>", opening).replace(f"</{tag}>", f"</{usual}>")
        return reply


def _as_working(block: re.Match[str]) -> str:
    text = block[2] or block[3]
    return block[0] if json_value.fits(text) or sql.fits(text) else block[0].replace(text, WORKING)
