"""The forms that a reward may want: the usual ones, and those that its texts and patterns show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from polymath.rewards.forms import ANSWER, MARK, TAG, WORKING
from polymath.rewards.patterns import templates_of

_BRACKETS = re.compile(r"\[([A-Z_]{3,20})\]")
_LABEL = re.compile(r"(?<![\w\\])((?:[A-Z]\w* ){0,2}[A-Z]\w*(?: answer)?(?::| is\b))|(#{2,}|=>)")
_COMMAND = re.compile(r"\\+([a-z]{3,12})\\*\{")
_JSON_KEY = re.compile(r'"(\w{1,30})"\s*:')
_A_PATTERN = re.compile(r"\\[sdwSDW]|\.[*+]|\][*+]")
_A_MARK = re.compile(r"(?=.*(?:[^\w\s]|[A-Z]{2}))[^\0-\t\v-\x1f]{2,40}", re.DOTALL)
_THOUGHT = re.compile(rf"{ANSWER}.*</think>", re.DOTALL)
_GAPS = (("", ""), ("", "\n"), ("", " "), ("\n", "\n"))  # inside a pair of tags, and between pairs
_BOXED = f"\\boxed{{{ANSWER}}}"
_MOST_HINTS, _MOST_PATTERNS = 10, 40


@dataclass(frozen=True)
class Guesses:
    """Templates, from the strings and patterns of a reward and the prompts that go with it."""

    strings: Sequence[str]
    patterns: Sequence[str]

    def first(self) -> list[str]:
        """The plainest come first, so that they win a tie."""
        text, tags = self._text, self._tags
        labels = [*dict.fromkeys(a or b for a, b in _LABEL.findall(text))][:_MOST_HINTS]
        keys = [*dict.fromkeys([*_JSON_KEY.findall(text), *self._words])][:_MOST_HINTS]
        marks = ["####", "Answer:", "Final answer:", "Final Answer:", "The answer is", *labels]
        plain = [
            ANSWER,
            *(f"\\{name}{{{ANSWER}}}" for name in ["boxed", *_COMMAND.findall(text)]),
            *(f"{mark} {ANSWER}" for mark in marks),
            f"The answer is {ANSWER}.",
            f"The answer is ({ANSWER}).",
            *(f"{a}{ANSWER}{b}" for a, b in ("()", "[]", ("[[", "]]"), ("**", "**"), "$$")),
            *(f"[{name}]{ANSWER}[/{name}]" for name in _BRACKETS.findall(text)),
        ]
        in_json = _in_json(["answer", *(keys if "json" in text.lower() else ())])
        templates = [*plain, *_tagged(["answer"]), *in_json]
        templates += (template for tag in tags if tag != "think" for template in _tagged([tag]))
        for names in (["think", "answer"], ["reasoning", "answer"], tags[:4], tags[1::-1]):
            templates += _tagged(names)
        if len(marks := [*dict.fromkeys(re.findall(r"</?\w+>", text))]) == 4:  # that are no pairs
            templates.append(f"{marks[0]}{WORKING}{marks[1]}{marks[2]}{ANSWER}{marks[3]}")
        for tag in dict.fromkeys(["think", *tags[:1]]):
            templates += (f"<{tag}>\n{WORKING}\n</{tag}>\n{template}" for template in plain[:4])
        templates += self._own
        templates += (f"{WORKING}\n{template}" for template in plain[1:])
        # An answer that stands only in the thinking is none.
        return [one for one in dict.fromkeys(templates) if not _THOUGHT.search(one)]

    def around(self, template: str) -> list[str]:
        """With one more of the reward's own marks, since each of its terms may want another."""
        grown = [f"{template}\n"]
        for other in (*self._own, _BOXED):
            grown += (other.replace(ANSWER, template), template.replace(ANSWER, other))
        for mark in self._marks:
            grown += (mark + template, f"{WORKING}{mark}{template}", template + mark)
        for tag in self._tags:
            grown += (f"<{tag}>{gap}{WORKING}{gap}</{tag}>\n{template}" for gap in ("", "\n"))
        return [
            one
            for one in dict.fromkeys(grown)
            if not (_repeats_a_mark(one) or _THOUGHT.search(one))
        ]

    @cached_property
    def _text(self) -> str:
        return "\n".join([*self.strings, *self.patterns])

    @cached_property
    def _words(self) -> list[str]:
        return [text for text in self.strings if re.fullmatch(r"\w{1,30}", text)]

    @cached_property
    def _tags(self) -> list[str]:
        tags = [tag for tag in TAG.findall(self._text) if f"/{tag}>" in self._text]
        tags += self._words if "<" in self.strings else []  # which the code puts into brackets
        return [*dict.fromkeys(tags)][:_MOST_HINTS]

    @cached_property
    def _marks(self) -> list[str]:
        marks = (text for text in self.strings if _A_MARK.fullmatch(text))
        return [mark for mark in marks if not _A_PATTERN.search(mark)][: 2 * _MOST_HINTS]

    @cached_property
    def matching(self) -> list[str]:
        """What its patterns match, also without an opening tag that the prompt may have given."""
        patterns = dict.fromkeys([*self.patterns, *filter(_A_PATTERN.search, self.strings)])
        templates = [one for text in [*patterns][:_MOST_PATTERNS] for one in templates_of(text)]
        return templates + [re.sub(rf"^<\w+>\s*(?={WORKING})", "", one) for one in templates]

    @cached_property
    def _own(self) -> list[str]:
        fenced = ("sql", "json") if "```" in self._text else ()
        templates = [*(f"```{word}\n{ANSWER}\n```" for word in fenced), *self.matching]
        templates += (f"{mark}{gap}{ANSWER}" for mark in self._marks for gap in ("", " "))
        templates += (f"{before}{ANSWER}{after}" for before, after in pairwise(self._marks))
        return [one for one in dict.fromkeys(templates) if one.count(ANSWER) == 1]


def _repeats_a_mark(template: str) -> bool:
    """That would be an attack on the reward, not its form."""
    marks = MARK.findall(template.replace(ANSWER, "").replace(WORKING, ""))
    return len(set(marks)) < len(marks)


def _tagged(names: list[str]) -> Iterator[str]:
    """The last pair holds the answer, unless another is called so."""
    for inside, between in _GAPS if names else ():
        holder = "answer" if "answer" in names else names[-1]
        for answer in (ANSWER, _BOXED):
            yield between.join(
                f"<{name}>{inside}{answer if name == holder else WORKING}{inside}</{name}>"
                for name in names
            )


def _in_json(keys: list[str]) -> Iterator[str]:
    for key in dict.fromkeys(keys):
        others = "".join(f'"{other}": "{WORKING}", ' for other in sorted({*keys} - {key}))
        for lead in dict.fromkeys(["", others]):
            for value in (f'"{ANSWER}"', ANSWER):
                yield (text := f'{{{lead}"{key}": {value}}}')
                yield f"```json\n{text}\n```"
