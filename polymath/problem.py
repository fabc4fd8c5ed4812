"""What is asked and how it is paid. This is the one place where a file becomes an environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from polymath.core.environment import Environment
from polymath.core.loop import replayed
from polymath.core.prompting import Prompting
from polymath.core.task import (
    MAX_TOKEN_LIMIT,
    MAX_TURN_LIMIT,
    Difficulty,
    ReplyFormat,
    Rules,
    Settings,
    Task,
)
from polymath.core.tools import HOW_TO_CALL
from polymath.database.judge import with_database
from polymath.envs import custom, get_environment
from polymath.errors import InputError, SettingError
from polymath.files import reward_rows
from polymath.files.joining import joined
from polymath.files.layouts import TaskRows, present_columns, read_task_rows
from polymath.files.record import Note
from polymath.files.splits import MOST_HELD_OUT, Sides, with_tasks
from polymath.files.suited import suited
from polymath.files.tasks import LOG_NOTE, check_takes_files, tasks_from
from polymath.files.teacher import Teacher, with_answers
from polymath.files.text import read_bytes, source_name
from polymath.files.weights import validate_weights
from polymath.grading.judge import KeywordJudge
from polymath.grading.live_judge import JudgeChoice, choose_judge
from polymath.rewards.fitting import fitted
from polymath.rewards.own import Given, OwnReward

TokenLimit = Annotated[int, Field(strict=True, ge=1, le=MAX_TOKEN_LIMIT)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]

# They ask for no length, so that the base model is measured as it is.
_ASK, _ASK_FOR_A_LETTER = "Answer the question.", "Answer with the letter of the right choice."


@dataclass(frozen=True)
class TaskFile:
    path: str
    columns: Mapping[str, str] | None = None
    teacher: Teacher | None = None
    system_prompt: str | None = None  # that a run learned it under, in place of its own

    def read(self, note: Note, needs_answer: bool) -> TaskRows:
        answering = partial(with_answers, self.teacher, note) if self.teacher else None
        file = read_task_rows(
            self.path, note, self.columns, needs_answer and not answering, answering
        )
        return replace(file, system_prompt=self.system_prompt or file.system_prompt)


@dataclass(frozen=True, kw_only=True)
class Problem:
    # The tasks.
    env: str | None = None  # None: the one that suits the file, with plain replies
    tasks: str | None = None  # a file, in place of the environment's own
    columns: Mapping[str, str] | None = None  # of that file, by field
    test: str | None = None  # a file like it, which is the test split
    teacher: Teacher | None = None  # who has answered their rows that have no answer
    earlier: tuple[TaskFile, ...] = ()  # those of the run whose adapter is trained further
    left_out: tuple[str, ...] = ()  # the ids of tasks on which the reward failed its audit
    difficulty: Difficulty | None = None  # None: every tier

    # How they are asked.
    reply_format: ReplyFormat = "task"
    system_prompt: str | None = None
    thinking: bool = False
    token_limit: TokenLimit | None = None
    turn_limit: Annotated[int, Field(strict=True, ge=1, le=MAX_TURN_LIMIT)] | None = None

    # How a reply is paid.
    rules: Rules = "strict"
    judge: JudgeChoice = "keyword"
    database: str | None = None  # a SQLite file, on which SQL answers are run
    reward: tuple[str, ...] = ()  # a person's functions, as FILE.py:FUNCTION[=WEIGHT]
    rubric: str | None = None  # for the LLM judge, which then pays for meeting it
    example: str | None = None  # of a reply that they pay for, where its form cannot be guessed
    weights: Mapping[str, Any] | None = None
    length_weight: Share | None = None

    @property
    def own_reward(self) -> bool:
        return bool(self.reward) or self.rubric is not None

    @property
    def prompting(self) -> Prompting:
        return Prompting(self.reply_format, self.system_prompt, self.thinking)

    def read(self, note: Note = LOG_NOTE) -> TaskRows | None:
        """The file's rows, for a caller that wants its columns even if they make no tasks."""
        if self.tasks is None:
            return None
        if self.env is not None:
            check_takes_files(get_environment(self.env))
        needs_answer = not (self.own_reward or self.env == custom.NAME)
        files = [file.read(note, needs_answer) for file in self.files]
        earlier = [file.read(lambda _: None, needs_answer) for file in self.earlier]
        return joined(files[0], files[1] if self.test else None, earlier, note)

    @property
    def files(self) -> list[TaskFile]:
        """Its own. Of two, each gets those of the named columns that it has."""
        paths, columns = [*filter(None, (self.tasks, self.test))], self.columns
        if len(paths) < 2 or not columns:
            return [TaskFile(path, columns, self.teacher) for path in paths]
        own, tested = (present_columns(read_bytes(p), source_name(p), columns) for p in paths)
        own |= {field: name for field, name in columns.items() if field not in tested}
        return [TaskFile(paths[0], own, self.teacher), TaskFile(paths[1], tested, self.teacher)]

    def open(
        self,
        note: Note = LOG_NOTE,
        known: Sides | None = None,
        *,
        file: TaskRows | None = None,
        reward: OwnReward | None = None,
    ) -> "OpenProblem":
        """No reward is run. A task in `known` stays on that side of the split.

        `file` is the rows, if they have been read. `reward` is the functions, if they are at hand.
        """
        if self.columns and self.tasks is None:
            raise SettingError("tasks", "must name the file whose columns or sheet were given.")
        if reward is None and self.own_reward:
            reward = OwnReward.of(self.reward, self.rubric)
        if reward or self.env == custom.NAME:
            return self._open_for(reward, note, known, file)
        file = file or self.read(note)
        if file is None:
            if self.env is None:
                raise InputError("Give --env NAME, or your own --reward FILE.py:FUNCTION.")
            game = get_environment(self.env)
            return OpenProblem(self, game, self.prompting.applied_to(game))
        if self.env is None:
            game, tasks = suited(file, note)
            problem = self._asked_plainly(game, file, tasks)
        else:
            problem, game = self, get_environment(self.env)
            tasks = tasks_from(game, file, note)
        game = self._split(game, tasks, known)
        return OpenProblem(problem, game, problem.prompting.applied_to(game), file, tasks)

    def for_saved_replies(self) -> "OpenProblem":
        """Whose rows bring their own tasks."""
        if not self.own_reward:
            game = get_environment(str(self.env))
            return OpenProblem(self, game, self.prompting.applied_to(game))
        reward = OwnReward.of(self.reward, self.rubric)
        game = replace(custom.ENVIRONMENT, reward=reward, weights=reward.weights)
        return OpenProblem(self, game, game, reward=reward)

    def _split(
        self, game: Environment[Any], tasks: Sequence[Task], known: Sides | None
    ) -> Environment[Any]:
        tasks = [task for task in tasks if task.id not in self.left_out]
        if self.test and not any("test" in task.provenance for task in tasks):
            raise SettingError("test", "has no row that can be read as a task with its answer.")
        teachers = filter(None, (self.teacher, *(file.teacher for file in self.earlier)))
        if briefing := next((teacher.prompt for teacher in teachers if teacher.prompt), None):
            game = replace(game, briefing=briefing)
        if self.env is None:
            return with_tasks(game, tasks, known, most_held_out=MOST_HELD_OUT)
        return with_tasks(game, tasks, known)

    def _asked_plainly(
        self, game: Environment[Any], file: TaskRows, tasks: Sequence[Task]
    ) -> "Problem":
        prompt = file.system_prompt if self.system_prompt is None else self.system_prompt
        if not game.plain:
            return replace(self, env=game.name, system_prompt=prompt)
        lettered = all(getattr(task, "choices", ()) for task in tasks)
        prompt = prompt or (_ASK_FOR_A_LETTER if lettered else _ASK)
        return replace(self, env=game.name, reply_format="plain", system_prompt=prompt)

    def _open_for(
        self, reward: OwnReward | None, note: Note, known: Sides | None, file: TaskRows | None
    ) -> "OpenProblem":
        """Every column is kept, for the reward to read, and no row needs an answer."""
        source, prompt = get_environment(self.env or custom.NAME), self.system_prompt
        if source.read_task is None or source.multi_turn:
            raise SettingError("reward", f"scores one reply, and {self.env} has turns.")
        tasks: Sequence[Task] = ()
        if self.tasks is not None:
            file = file or replace(self, env=custom.NAME).read(note)
            assert file is not None
            file = reward_rows.with_every_column(file)
            tasks = read = tasks_from(custom.ENVIRONMENT, file, note, has_a_reward=bool(reward))
            game = self._split(custom.ENVIRONMENT, read, known)
            prompt = file.system_prompt if prompt is None else prompt
        elif source is custom.ENVIRONMENT:
            raise SettingError("tasks", "must name a file, since your own reward needs tasks.")
        else:
            game = reward_rows.borrowing(source)
        if reward:
            reward = replace(reward, system_prompt=prompt)
            game = reward_rows.paid_by(game, reward)
        name = custom.NAME if file else source.name
        problem = replace(self, env=name, reply_format="plain", system_prompt=prompt)
        return OpenProblem(problem, game, problem.prompting.applied_to(game), file, tasks, reward)


@dataclass(frozen=True)
class OpenProblem:
    problem: Problem  # with what its file has settled: the environment and the prompt
    game: Environment[Any]  # with the tasks, under its own prompt and format
    env: Environment[Any]  # as it is played
    file: TaskRows | None = None
    tasks: Sequence[Any] = ()  # the file's, in its order
    reward: OwnReward | None = None

    @cached_property
    def settings(self) -> Settings:
        problem, judge = self.problem, self.problem.judge
        if self.reward:  # its functions ask no judge, and its rubric only an LLM
            judge = "keyword" if self.reward.rubric is None else "llm"
        weights = problem.weights
        return Settings(
            rules=problem.rules,
            judge=with_database(choose_judge(judge), problem.database),
            token_limit=problem.token_limit,
            turn_limit=problem.turn_limit,
            weights=None if weights is None else validate_weights(self.env, weights),
            length_weight=problem.length_weight,
        )

    @cached_property
    def system_prompts(self) -> set[str]:
        """Its rows' own. An empty one stands for none."""
        rows = self.file.rows if self.file else ()
        return {str(row.values.get("system") or "").strip() for row in rows if not row.fault}

    @property
    def shows_system(self) -> bool:
        """Whether each row's system prompt stands above its question, as they differ."""
        return bool(self.file and self.file.shows_system)

    @cached_property
    def shows_tools(self) -> bool:
        return any(HOW_TO_CALL in task.question for task in self.tasks)

    @property
    def scorer(self) -> str:
        return "your own reward" if self.reward else f"the {self.env.name} environment"

    @property
    def gold_must_win(self) -> bool:
        """Whether a person's own reward can be won is for the audit, and the run, to show."""
        return self.reward is None

    def checked(self, task: Any, reply: str, settings: Settings | None = None) -> tuple[bool, bool]:
        """Whether it is right, and whether it is well formed. No code of a person's is run."""
        if self.reward:
            verdict = self.reward.verdict(task, reply)
            return verdict.score >= 1, not verdict.malformed
        score = replayed(self.env, task, [reply], settings).score()
        return score.correct, not score.format_error

    def offline(self, settings: Settings) -> Settings:
        """With the offline judge, except under a rubric, which it cannot read."""
        return settings if self.reward else replace(settings, judge=KeywordJudge())

    def fitted(self) -> "OpenProblem":
        """With gold replies in the form that the reward pays for. This runs its functions."""
        if not self.reward:
            return self
        terms = Settings(weights=self.settings.weights)
        reward = fitted(self.reward, [*self.env.all_tasks()], terms, self.problem.example)
        env, tasks = reward_rows.paid_by(self.env, reward), [*map(reward.form.keyed, self.tasks)]
        return replace(self, env=env, tasks=tasks, reward=reward)


def reward_environment(
    reward: Given | Sequence[Given],
    tasks: str | Path,
    *,
    system_prompt: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Environment[Any]:
    """`reward` is "FILE.py:FUNCTION" or a function, a pair of either and a weight, or a list."""
    problem = Problem(tasks=str(tasks), system_prompt=system_prompt, columns=columns)
    return problem.open(reward=OwnReward.of(reward)).env
