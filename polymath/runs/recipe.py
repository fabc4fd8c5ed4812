"""Everything that decides a run: a problem, a model, and a list of stages.

A field's default is part of the run format: a run saved without the field has that value.
"""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from polymath.core.task import Precision
from polymath.errors import InputError, SettingError
from polymath.problem import Problem, Share, TokenLimit
from polymath.runs.storage import Row

MOST_STEPS = 100_000
DEFAULT_ACCURACY = 0.95

Steps = Annotated[int, Field(strict=True, ge=0, le=MOST_STEPS)]
Rate = Annotated[float, Field(strict=True, ge=1e-8, le=0.1)]
TaskCount = Annotated[int, Field(strict=True, ge=1, le=10_000)]
Tracker = Literal["trackio", "tensorboard", "wandb"]
Method = Literal["grpo", "seal", "shortest"]
# What the warm-up imitates: the environment's usual choice, the best paid right one of several
# replies sampled after brief examples, the reference answers, a file's column of working, wordy
# replies that only keep the format, or gold play on drills.
Warmup = Literal["usual", "sampled", "reference", "working", "protocol", "drills"]


@dataclass(frozen=True, kw_only=True)
class Supervised:
    """The warm-up. Before SEAL, it teaches the edit writer its format."""

    kind: Literal["supervised"] = "supervised"
    source: Warmup = "usual"
    steps: Steps = 30
    # In place of `steps`, which it sets once the examples are known.
    epochs: Annotated[float, Field(strict=True, ge=0.01, le=100)] | None = None
    tasks: Annotated[int, Field(strict=True, ge=1, le=500_000)] | None = None
    batch: Annotated[int, Field(strict=True, ge=1, le=256)] = 4
    learning_rate: Rate = 1.5e-3
    fit_rate: bool = False  # whether a large model gets a lower rate
    # Sources to race for that many steps each, with the `tasks` that each gets if it wins.
    candidates: Mapping[Warmup, int] = field(default_factory=dict)
    race_steps: Steps = 0

    @property
    def demonstrated(self) -> int:
        """How many tasks its examples are made from."""
        return self.tasks or self.steps * self.batch


@dataclass(frozen=True, kw_only=True)
class _Improvement:
    steps: Steps = 12  # in a run with `minutes`, the latest forecast
    time_limit: Annotated[float, Field(strict=True, ge=0.001, le=1e7)] | None = None  # seconds
    learning_rate: Rate = 1e-4
    temperature: Annotated[float, Field(strict=True, ge=0.05, le=2)] = 1.0


@dataclass(frozen=True, kw_only=True)
class Sampling(_Improvement):
    """A stage that learns from groups of episodes."""

    groups: Annotated[int, Field(strict=True, ge=1, le=64)] = 2
    group_size: Annotated[int, Field(strict=True, ge=2, le=64)] = 8
    redraws: Annotated[int, Field(strict=True, ge=0, le=16)] = 0  # of groups of equal rewards
    no_curriculum: bool = False  # draw from every tier alike
    tighten: bool = False  # from twice the token limit down to it
    tighten_to: TokenLimit | None = None  # from the token limit down to this


@dataclass(frozen=True, kw_only=True)
class Grpo(Sampling):
    kind: Literal["grpo"] = "grpo"
    scale_advantages: bool = False
    credit_by_turn: bool = False  # a turn learns from its own reward, not its episode's


@dataclass(frozen=True, kw_only=True)
class Shortest(Sampling):
    """Fine-tuning on the shortest right sample of each group, as a control for SEAL."""

    kind: Literal["shortest"] = "shortest"


@dataclass(frozen=True, kw_only=True)
class Seal(_Improvement):
    """A step is a round of edits."""

    kind: Literal["seal"] = "seal"
    edits: Annotated[int, Field(strict=True, ge=1, le=64)] = 4
    edit_examples: Annotated[int, Field(strict=True, ge=1, le=16)] = 4
    inner_steps: Annotated[int, Field(strict=True, ge=1, le=256)] = 5
    inner_learning_rate: Rate = 1e-4  # much more, and one family's habits spread to the rest


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How the checkpoint is chosen, and what it is then compared with."""

    validate_every: Annotated[int, Field(strict=True, ge=1, le=MOST_STEPS)] = 6
    validation_tasks: TaskCount = 16
    tolerance: Share | None = None  # the most accuracy that is given up for a higher reward
    replay_every: Steps = 1  # between greedy plays of one fixed task; 0: never
    test_tasks: TaskCount = 24
    decide: bool = False  # against the best of several prompts
    prompt_tasks: TaskCount = 32  # validation tasks on which that prompt is chosen
    accuracy: Annotated[float, Field(strict=True, gt=0, lt=1)] = DEFAULT_ACCURACY  # of a sure reply
    calibration_tasks: TaskCount | None = None  # that set the threshold; None: `validation_tasks`


@dataclass(frozen=True, kw_only=True)
class Recipe:
    __pydantic_config__ = ConfigDict(extra="forbid")

    problem: Problem
    stages: tuple[Supervised, Annotated[Grpo | Shortest | Seal, Field(discriminator="kind")]]
    evaluation: Evaluation = Evaluation()
    preset: str = "quick"
    model: str | None = None  # None: the usual one for this machine
    start: str | None = None  # the finished run that this one goes on from, copied into it
    minutes: Annotated[float, Field(strict=True, ge=0.01, le=100_000)] | None = None  # in all
    seed: Annotated[int, Field(strict=True, ge=0, le=2**32 - 1)] = 0
    rank: Annotated[int, Field(strict=True, ge=1, le=256)] = 8
    precision: Precision = "exact"  # `configure` gives a new run "auto"
    training_token_limit: TokenLimit | None = None  # for all but the closing comparison
    # Tokens in one backward pass. None: by the model's size.
    token_budget: Annotated[int, Field(strict=True, ge=16, le=1_000_000)] | None = None
    report_to: tuple[Tracker, ...] = ()

    @property
    def warmup(self) -> Supervised:
        return self.stages[0]

    @property
    def stage(self) -> Grpo | Shortest | Seal:
        """The one that follows the warm-up. A run's steps are its steps."""
        return self.stages[1]

    @property
    def planned(self) -> bool:
        """Whether `shorten` made it. That stays so when a resume ends its minutes."""
        return bool(self.warmup.candidates)

    @property
    def adaptive(self) -> bool:
        """Whether each stage gets the minutes only while that pays."""
        return self.planned and self.minutes is not None

    @property
    def env(self) -> str:
        return self.problem.env or ""

    def to_json(self) -> Row:
        return asdict(self)

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Recipe":
        try:
            recipe = _reader().validate_python(saved)
        except ValidationError as error:
            raise _refusal(error) from None
        _check_together(recipe)
        return recipe

    def settings(self) -> Row:
        """By the names that flags, `configure` and the page give them."""
        parts = (self, self.problem, self.evaluation, self.stage)
        flat = {f.name: getattr(part, f.name) for part in parts for f in fields(part)}
        flat |= {name: getattr(self.warmup, own) for name, own in _WARMUP.items()}
        flat["method"] = flat.pop("kind")
        return {k: v for k, v in flat.items() if k not in ("problem", "stages", "evaluation")}

    def changed(self, **settings: Any) -> "Recipe":
        own_rate = {"fit_warmup_rate": False} if "warmup_learning_rate" in settings else {}
        return Recipe.from_json(nested({**self.settings(), **own_rate, **settings}))


_WARMUP = {
    "warmup": "source",
    "fit_warmup_rate": "fit_rate",
    **{f"warmup_{own}": own for own in ("steps", "epochs", "tasks", "batch", "learning_rate")},
    **{f"warmup_{own}": own for own in ("candidates", "race_steps")},
}
_STAGES: dict[str, Any] = {"grpo": Grpo, "shortest": Shortest, "seal": Seal}


def nested(settings: Mapping[str, Any]) -> Row:
    """The JSON of the recipe that has these settings. Those of another method are left out."""
    left = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}

    def take(part: Any) -> Row:
        return {f.name: left.pop(f.name) for f in fields(part) if f.name in left}

    method = left.pop("method", "grpo")
    warmup = {own: left.pop(name) for name, own in _WARMUP.items() if name in left}
    stage = {"kind": method, **take(_STAGES.get(str(method), Grpo))}
    for other in _STAGES.values():
        take(other)
    parts = {"problem": take(Problem), "evaluation": take(Evaluation), "stages": [warmup, stage]}
    return left | parts


@cache
def _reader() -> TypeAdapter[Recipe]:
    return TypeAdapter(Recipe)


def _refusal(error: ValidationError) -> InputError:
    fault = error.errors()[0]
    place = fault["loc"]
    named = [step for step in place if isinstance(step, str)]
    if not named:
        return InputError("A recipe must be a JSON object.")
    name = named[1] if named[0] in ("problem", "evaluation") and named[1:] else named[-1]
    if place[:2] == ("stages", 0):
        name = next((flat for flat, own in _WARMUP.items() if own == name), name)
    if fault["msg"].startswith("Input should"):
        return SettingError(name, f"{fault['msg'].replace('Input should', 'must')}.")
    return SettingError(name, f"cannot be used. {fault['msg']}.")


def _check_together(recipe: Recipe) -> None:
    problem, stage = recipe.problem, recipe.stage
    if recipe.warmup.epochs and not recipe.warmup.steps:
        raise SettingError("warmup_epochs", "needs a warm-up, and 0 steps turn it off.")
    if isinstance(stage, Grpo) and stage.credit_by_turn and problem.length_weight is not None:
        raise SettingError("credit_by_turn", "cannot go with a length weight, which pays episodes.")
    if isinstance(stage, Sampling) and stage.tighten and stage.tighten_to:
        raise SettingError("tighten", "ends at the token limit, so it cannot also end below it.")
    if problem.own_reward and (recipe.start or problem.rules != "strict"):
        raise SettingError("reward", "has no classic rules and no SEAL. Leave that out.")
    if recipe.planned and not recipe.evaluation.decide:
        raise SettingError("warmup_candidates", "needs a decision to end in.")
    if problem.judge == "auto":
        raise SettingError("judge", "must be keyword, local or llm, so that the run resumes alike.")
