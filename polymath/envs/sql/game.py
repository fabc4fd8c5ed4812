"""One inquiry: each call goes to the MCP server, and each turn earns by either rule set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from polymath.core.actions import act_or_refuse
from polymath.core.display import Block, Check, Checklist, Text, counted
from polymath.core.environment import Game, Result
from polymath.core.task import Limits, Settings
from polymath.database.rows import Rows, ToolError
from polymath.database.tools import DESCRIBE_TABLE, QUERY
from polymath.envs.sql import answers, rewards
from polymath.envs.sql.actions import ANSWER, SqlAction, first_action, read_action
from polymath.envs.sql.observations import as_table, observation, shown
from polymath.envs.sql.sessions import call_generated
from polymath.envs.sql.tasks import SqlTask, opening
from polymath.grading.grade import judged
from polymath.grading.judge import Verdict
from polymath.grading.key import AnswerKey
from polymath.grading.text import quoted

Caller = Callable[[str, Mapping[str, str]], Rows]

# How a question with no known answer ends: with a value that a query returned, or with another.
SUPPORTED, UNSUPPORTED = "supported", "unsupported"


class Inquiry(Game):
    """It closes nothing: its session is shared, or belongs to whoever passed `call`."""

    def __init__(
        self, task: SqlTask, settings: Settings, limits: Limits, call: Caller | None = None
    ) -> None:
        self.opening = opening(task)
        self._task = task
        self._call = call or partial(call_generated, task.schema)
        self._rules = rewards.RULE_SETS[settings.rules]
        self._judge = settings.judge
        self._counter = settings.counter
        self._limit = limits.tokens
        self._replies = self._malformed = self._calls = self._refused = self._repeats = 0
        self._made: set[tuple[str, str]] = set()
        self._results: dict[str, Rows] = {}  # by their SQL
        self._columns: dict[str, str] = {}  # by table
        self._costs = 0.0
        self._correct = False

    def step(self, reply: str, tokens: int) -> Result:
        self._replies += 1
        result = act_or_refuse(self._act, reply, tokens, self._limit, rewards.MALFORMED)
        self._malformed += result.format_error
        self._correct = result.outcome == "correct"
        earned = self._rules.pay(result, min(tokens, self._limit), self._costs, self._malformed)
        self._costs -= sum(earned.values())
        return replace(result, reward=sum(earned.values(), 0.0), components=earned)

    def feedback(self) -> Sequence[Block]:
        checks = tuple(
            Check(table, table.lower() in self._columns, self._columns.get(table.lower(), ""))
            for table in self._task.tables
        )
        return (Checklist("Tables described", checks),)

    def metrics(self) -> Mapping[str, float]:
        """A figure that does not apply is left out, so its mean is over the episodes it fits."""
        values = {"calls": float(self._calls), "repeated_calls": float(self._repeats)}
        if self._replies:
            values["format_compliance"] = 1 - self._malformed / self._replies
        if self._calls:
            values["valid_calls"] = 1 - self._refused / self._calls
        if self._task.schema:
            side = "unseen" if self._task.unseen else "seen"
            values[f"accuracy_{side}"] = float(self._correct)
        return values

    def _act(self, reply: str) -> Result:
        """The result's components are what strict rules would charge. `step` sets its reward."""
        reply = self._rules.visible(reply)
        # Someone who asks about their own data wants an answer more than good form.
        action = read_action(reply if self._task.answer else first_action(reply))
        return self._answer(action.text) if action.name == ANSWER else self._use(action)

    def _use(self, action: SqlAction) -> Result:
        charges = {}
        try:
            whole = self._call(action.name, action.arguments)
        except ToolError as error:
            self._refused += 1
            charges["invalid_call"] = -rewards.INVALID_CALL
            told, why = f"Error: {error}", f"The server refused the call: {error}"
            block: Block = Text("Tool error", str(error))
        else:
            rows = shown(action.name, whole)
            told = observation(action, rows)
            why = f"The server returned {counted(len(rows.rows), 'row')}."
            block = as_table(action, rows)
            if action.name == QUERY:
                self._results[action.text] = whole
                read = min(self._counter.count(told), rewards.MOST_TOKENS_READ)
                charges["reading"] = -rewards.TOKEN_PRICE * read
            elif action.name == DESCRIBE_TABLE:
                self._columns[action.text.lower()] = told.partition("\n")[0]
        self._calls += 1
        if action.gist in self._made:
            self._repeats += 1
            charges["repeated_call"] = -rewards.REPEATED_CALL
            why = f"This call was made before. {why}"
        self._made.add(action.gist)
        return Result(
            reward=0.0,
            why=why,
            observation=told,
            components=charges,
            action=action.name,
            target=action.text if action.name == DESCRIBE_TABLE else "",
            blocks=(block,),
        )

    def _answer(self, given: str) -> Result:
        outcome, verdict = self._outcome(given)
        guessed = outcome != "correct" and not answers.appears(given, self._results.values())
        return Result(
            reward=0.0,
            outcome=outcome,
            why=verdict.why,
            span=given,
            judge=verdict.judge,
            components={"guess": -rewards.GUESS} if guessed else {},
        )

    def _outcome(self, given: str) -> tuple[str, Verdict]:
        task, said = self._task, quoted(given)
        if not task.answer:
            if answers.all_appear(given, self._results.values()):
                return SUPPORTED, Verdict(
                    1, "A query returned this. Check that it is the right query."
                )
            return UNSUPPORTED, Verdict(0, "No query returned exactly this, so do not rely on it.")
        right = self._rules.accepts(given, task)
        if right:
            why = f"{said} has the right value."
        elif answers.mentions(given, task):
            why = f"{said} is not the right value alone."
        else:
            why = f"{said} is not the right value."
        verdict = Verdict(right, why)
        if self._judge.decisive:  # it judges the value, and not where the value came from
            verdict = judged(AnswerKey(task.question, (task.answer,)), given, self._judge, verdict)
        if not (verdict.score and self._rules.needs_a_query):
            return "correct" if verdict.score else "wrong", verdict
        if any(answers.finds_answer(task, *query) for query in self._results.items()):
            return "correct", replace(verdict, why=f"{said} is right, and a query found it.")
        why = f"{said} is right, but no query returned it, so it is a guess."
        if answers.appears(given, self._results.values()):
            why = f"{said} is in a result, but not because of the data asked about."
        return "wrong", replace(verdict, why=why)
