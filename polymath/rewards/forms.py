"""The forms in which a reward may expect a reply: bare, in tags, boxed, after a mark, as JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from polymath.core.row_task import AnsweredRowTask
from polymath.grading.key import Kind
from polymath.grading.match import choice, yes_no

ANSWER, WORKING = "{answer}", "{working}"
SOME_WORKING = "Let me see."  # for a form that must have some

# What stands for a row's answer: our key, its cell, a choice's option, or either word for yes.
Spelling = Literal["key", "option", "cell", "yes", "true"]

_TAG = re.compile(r"<([A-Za-z]\w{0,30})>")
_BRACKETS = re.compile(r"\[([A-Z_]{3,20})\]")
_JSON_KEY = re.compile(r"""["'](\w{1,30})["']\s*(?:[]:),]|in\b)""")
_LABEL = re.compile(r"(?<![\w\\])((?:[A-Z]\w* ){0,2}[A-Z]\w*(?: answer)?(?::| is\b))|(#{2,}|=>)")
_COMMAND = re.compile(r"\\+([a-z]{3,12})\\*\{")
_GAPS = (("", ""), ("", "\n"), ("", " "), ("\n", "\n"))  # inside a pair of tags, and between pairs
_OPPOSITES = {"yes": "no", "true": "false"}
_PATTERN = re.compile(r"""(["'])((?:(?!\1).)*\(.*?\).*?)\1""")
_SIMPLER = (  # from a regular expression to a text that it matches
    (r"^\^|\$$|\\[ZA]|\\s[*?]|\(\?[a-z]+\)", ""),
    (r"\\s\+?", " "),
    (r"\\n", "\n"),
    (r"(?<!\\)\((?:\\.|[^()\\]|\([^()]*\))*\)", ANSWER),
    (r"(?<!\\)(?:\.|\[[^]]*\])[*+]\??", WORKING),
    (r"\\+(\W)", r"\1"),
)
_MOST_HINTS = 10


@dataclass(frozen=True)
class Form:
    template: str = ANSWER  # with `ANSWER`, and perhaps `WORKING`
    spelling: Spelling = "key"

    @property
    def is_json(self) -> bool:
        return '{"' in self.template

    @property
    def takes_working(self) -> bool:
        return WORKING in self.template

    def write(self, answer: str, working: str = "") -> str:
        """Working goes before a form that has no place for it."""
        if self.is_json:
            quote = f'"{ANSWER}"' in self.template
            answer = json.dumps(answer, ensure_ascii=False)[1:-1] if quote else answer
            working = json.dumps(working, ensure_ascii=False)[1:-1]
        lead = f"{working}\n" if working and not self.takes_working else ""
        parts = (p.replace(WORKING, working or SOME_WORKING) for p in self.template.split(ANSWER))
        return lead + answer.join(parts)

    def answer_to(self, task: AnsweredRowTask) -> str:
        key = task.key
        if self.spelling == "cell":
            return task.cell
        if self.spelling == "option" and key.kind is Kind.CHOICE and key.options:
            return key.options[choice.place_of(key, key.answer[0]) or 0]
        if self.spelling in _OPPOSITES and key.kind is Kind.YES_NO:
            return self.spelling if yes_no.polarity(key.answer[0]) else _OPPOSITES[self.spelling]
        answer = key.example or " and ".join(point[0] for point in key.points)
        return re.sub(r"^\$([^$]+)\$$", r"\1", answer)

    def inside(self, reply: str) -> str:
        """What stands in the answer's place. A reply that has not the form is taken whole."""
        lead, _, tail = self.template.partition(ANSWER)
        opening, closing = lead.rpartition(WORKING)[2].strip(), tail.partition(WORKING)[0].strip()
        _, opened, rest = reply.partition(opening) if opening else ("", "", reply)
        if opening and not opened:
            return reply
        return rest.rpartition(closing)[0] if closing and closing in rest else rest

    def read(self, reply: str) -> str:
        """The reply as our own grader should see it, which knows only the usual tags."""
        if name := re.search(rf'"(\w+)": "?{ANSWER}', self.template):
            return reply.replace(f'"{name[1]}"', '"answer"')
        holder = re.search(rf"{ANSWER}\}}?\s*</(\w+)>", self.template)
        for tag in _TAG.findall(self.template) if holder else ():
            usual = "answer" if holder and tag == holder[1] else "think"
            reply = reply.replace(f"<{tag}>", f"<{usual}>").replace(f"</{tag}>", f"</{usual}>")
        return reply


def likely_forms(hints: str) -> list[Form]:
    """The usual forms, after which come those that a prompt or a reward's source suggests."""
    tags = [*dict.fromkeys(tag for tag in _TAG.findall(hints) if f"/{tag}>" in hints)]
    tags += re.findall(r"""["'](\w+)["']""", hints) if "<{" in hints else []  # put in by the code
    labels = [*dict.fromkeys(a or b for a, b in _LABEL.findall(hints))][:_MOST_HINTS]
    keys = (
        [*dict.fromkeys(_JSON_KEY.findall(hints))][:_MOST_HINTS] if "json" in hints.lower() else []
    )
    marks = ["####", "Answer:", "Final answer:", "Final Answer:", "The answer is", *labels]
    plain = [
        ANSWER,
        *(f"\\{name}{{{ANSWER}}}" for name in ["boxed", *_COMMAND.findall(hints)]),
        *(f"{mark} {ANSWER}" for mark in marks),
        f"The answer is {ANSWER}.",
        f"The answer is ({ANSWER}).",
        *(f"{a}{ANSWER}{b}" for a, b in ("()", "[]", ("[[", "]]"), ("**", "**"), "$$")),
        *(f"[{name}]{ANSWER}[/{name}]" for name in _BRACKETS.findall(hints)),
    ]
    templates = [*plain, *_tagged(["answer"]), *_in_json(["answer", *keys])]
    for names in (["think", "answer"], ["reasoning", "answer"], tags[:4], tags[1::-1]):
        templates += _tagged(names)
    templates += (template for tag in tags[:_MOST_HINTS] for template in _tagged([tag]))
    templates += _from_patterns(hints)
    if len(marks := [*dict.fromkeys(re.findall(r"</?\w+>", hints))]) == 4:  # that are no pairs
        templates.append(f"{marks[0]}{WORKING}{marks[1]}{marks[2]}{ANSWER}{marks[3]}")
    for tag in dict.fromkeys(["think", *tags[:1]]):
        templates += (f"<{tag}>\n{WORKING}\n</{tag}>\n{template}" for template in plain[:4])
    templates += (f"{WORKING}\n{template}" for template in plain[1:])
    return [Form(template) for template in dict.fromkeys(templates)]


def _from_patterns(source: str) -> Iterator[str]:
    """A pattern's last group is taken to hold the answer."""
    for _, text in _PATTERN.findall(source)[:_MOST_HINTS]:
        for pattern, simpler in _SIMPLER:
            text = re.sub(pattern, simpler, text)
        if ANSWER in text:
            yield text.replace(ANSWER, WORKING, text.count(ANSWER) - 1)


def _tagged(names: list[str]) -> Iterator[str]:
    """The last pair holds the answer, unless another is called so."""
    for inside, between in _GAPS if names else ():
        holder = "answer" if "answer" in names else names[-1]
        for answer in (ANSWER, f"\\boxed{{{ANSWER}}}"):
            pairs = between.join(
                f"<{name}>{inside}{answer if name == holder else WORKING}{inside}</{name}>"
                for name in names
            )
            yield from (pairs, pairs + inside)


def _in_json(keys: list[str]) -> Iterator[str]:
    for key in dict.fromkeys(keys):
        others = "".join(f'"{other}": "{WORKING}", ' for other in sorted({*keys} - {key}))
        for lead in dict.fromkeys(["", others]):
            for value in (f'"{ANSWER}"', ANSWER):
                yield (text := f'{{{lead}"{key}": {value}}}')
                yield f"```json\n{text}\n```"
