"""Everything that decides a run, the named presets, and the command that repeats one."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, get_args

from polymath.core.prompting import Prompting
from polymath.core.task import (
    DIFFICULTIES,
    MAX_TOKEN_LIMIT,
    MAX_TURN_LIMIT,
    PRECISIONS,
    REPLY_FORMATS,
    RULES,
    Difficulty,
    Precision,
    ReplyFormat,
    Rules,
)
from polymath.envs import custom, get_environment
from polymath.errors import InputError

CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGER_CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
GPU_MODEL = "Qwen/Qwen2.5-0.5B-Instruct"
DEFAULT_PRESET = "quick"
DEFAULT_GAME = "budget"  # on the Training tab, since GRPO improves it within that preset's time
DEFAULT_MINUTES = 15.0  # of `shorten`
MOST_STEPS = 100_000
TRACKERS = ("trackio", "tensorboard", "wandb")

# What follows the warm-up. "shortest" fine-tunes on the shortest correct sample of each group.
Method = Literal["grpo", "seal", "shortest"]
# What the warm-up imitates: the environment's usual choice, the shortest right one of several
# replies sampled after brief examples, the reference answers, wordy replies that only keep the
# format, or gold play on drills.
Warmup = Literal["usual", "sampled", "reference", "protocol", "drills"]


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """A field's default is part of the run format: a run saved without the field has that value."""

    env: str
    preset: str = DEFAULT_PRESET
    model: str | None = None  # None: GPU_MODEL where there is CUDA, else CPU_MODEL
    seed: int = 0
    rules: Rules = "strict"
    judge: str = "keyword"
    weights: Mapping[str, float] | None = None
    reward: tuple[str, ...] = ()  # a person's functions, as FILE.py:FUNCTION[=WEIGHT]
    rubric: str | None = None  # for the LLM judge, which then pays for meeting it
    example: str | None = None  # of a reply that it pays for, where its form cannot be guessed
    tasks: str | None = None  # the name of the user's task file, which is copied into the run
    columns: Mapping[str, str] | None = None  # of that file, by field
    database: str | None = None  # a SQLite file, on which SQL answers are run
    reply_format: ReplyFormat = "task"
    system_prompt: str | None = None
    thinking: bool = False
    precision: Precision = "exact"  # `configure` gives a new run "auto"
    difficulty: Difficulty | None = None  # None: every tier, by the environment's curriculum
    token_limit: int | None = None
    training_token_limit: int | None = None  # in its place, for all but the closing comparison
    no_curriculum: bool = False  # draw from every tier alike
    turn_limit: int | None = None
    tighten: bool = False
    tighten_to: int | None = None  # from the task's own limit, in sampling alone
    method: Method = "grpo"
    start: str | None = None  # the finished run that this one goes on from, copied into it
    time_limit: float | None = None  # seconds of steps, after which the run takes no more
    minutes: float | None = None  # for the whole run; `steps` is then the latest forecast

    warmup: Warmup = "usual"
    warmup_tasks: int | None = None  # to make examples from; None: as many as its steps read
    warmup_epochs: float | None = None  # sets `warmup_steps`, once the examples are known
    rank: int = 8
    warmup_steps: int = 30
    warmup_batch: int = 4
    warmup_learning_rate: float = 1.5e-3
    steps: int = 12
    groups: int = 2
    group_size: int = 8
    learning_rate: float = 1e-4
    temperature: float = 1.0
    scale_advantages: bool = False
    credit_by_turn: bool = False  # a turn learns from its own reward, not its episode's
    length_weight: float | None = None  # learn from a length term relative to the group
    redraws: int = 0  # times that a step may replace its groups of equal rewards
    token_budget: int | None = None  # tokens in one backward pass; None: by the model's size

    edits: int = 4  # in a round of SEAL, which is one step
    edit_examples: int = 4
    inner_steps: int = 5
    inner_learning_rate: float = 1e-4  # much more, and one family's habits spread to the rest
    tolerance: float = 0.02  # of accuracy, against the model that SEAL started from

    validate_every: int = 6
    validation_tasks: int = 16
    test_tasks: int = 24
    replay_every: int = 1  # steps between greedy plays of one fixed task; 0: never
    decide: bool = False  # compare with the best of several prompts, and end in a decision
    prompt_tasks: int = 32  # validation tasks on which that prompt is chosen
    report_to: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("env", "preset", "model", "tasks", "database", "start", "system_prompt"):
            if not isinstance(getattr(self, name), str | os.PathLike | None):
                raise InputError(f"{flag(name)} must be text.")
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is None and getattr(RunConfig, name) is None:
                continue
            whole = isinstance(least, int)
            number = type(value) is int or (type(value) is float and math.isfinite(value))
            if not number or (whole and type(value) is not int) or not least <= value <= most:
                kind = "a whole number" if whole else "a number"
                raise InputError(f"{flag(name)} must be {kind} from {least:,.15g} to {most:,.15g}.")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(
                    f"{flag(name)} must be one of: {', '.join(filter(None, choices))}."
                )
        if self.warmup_epochs and not self.warmup_steps:
            raise InputError("--warmup-steps 0 turns the warm-up off. Leave --warmup-epochs out.")
        if self.credit_by_turn and self.length_weight is not None:
            raise InputError("--length-weight pays whole episodes. Leave --credit-by-turn out.")
        if self.tighten and self.tighten_to:
            raise InputError("--tighten ends at the token limit and --tighten-to below. Give one.")
        if self.own_reward and (self.start or self.rules != "strict"):
            raise InputError("Your own reward has no classic rules and no SEAL. Leave that out.")
        if not set(self.report_to) <= set(TRACKERS):
            raise InputError(f"--report-to must be one of: {', '.join(TRACKERS)}.")

    def check_flags_apply(self) -> None:
        """For a new run. A saved one may have these pairs, and so may its sequels."""
        if self.start:
            return
        if self.credit_by_turn and self.scale_advantages:
            raise InputError(
                "--credit-by-turn already divides each turn's advantage by its spread. "
                "Leave --scale-advantages out."
            )
        if self.length_weight is not None and self.weights is not None and not self.own_reward:
            raise InputError(
                "--length-weight trains on correctness and length alone, so --weights would "
                "teach nothing. Leave one of the two out."
            )

    @property
    def own_reward(self) -> bool:
        return bool(self.reward) or self.rubric is not None

    @property
    def prompting(self) -> Prompting:
        return Prompting(self.reply_format, self.system_prompt, self.thinking)

    @property
    def demonstrated(self) -> int:
        """How many tasks the warm-up's examples are made from."""
        return self.warmup_tasks or self.warmup_steps * self.warmup_batch

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "RunConfig":
        return cls(**{**saved, **{n: tuple(saved.get(n, ())) for n in ("report_to", "reward")}})

    def usual(self) -> "RunConfig":
        """What its preset gives a run on these tasks, with this reward and format."""
        return configure(self.env, self.preset, **{n: getattr(self, n) for n in _OWN_TERMS})

    def arguments(self) -> list[str]:
        """The arguments of `polymath` that start this run: its preset, and what differs from it."""
        if self.start:
            words, names = ["seal", self.start], SEQUEL_FIELDS
            preset = sequel(RunConfig(env=self.env), self.start)
            if self.method != "seal":
                words += ["--control", self.method]
                preset = sequel(preset, self.start, self.method)
        else:
            words = ["train", "--env", self.env, "--preset", self.preset]
            preset = replace(self.usual(), **{n: getattr(RunConfig, n) for n in _OWN_TERMS})
            names = tuple(f.name for f in fields(self))
        for name in names:
            value = getattr(self, name)
            if (name, value) == ("precision", "exact"):
                words += [flag(name), value]  # POLYMATH_PRECISION changes the default
                continue
            if value == getattr(preset, name) or (name == "steps" and self.minutes):
                continue
            if name == "columns":
                words += [word for pair in value.items() for word in ("--column", "=".join(pair))]
            elif name == "weights":
                words += [flag(name), json.dumps(value)]
            elif isinstance(value, bool):
                words.append(flag(name))
            elif isinstance(value, tuple):
                words += [word for item in value for word in (flag(name), item)]
            else:
                words += [flag(name), "all" if value is None else str(value)]
        return words


# With any of these, a run is no longer the built-in game, and a preset gives it other values.
_OWN_TERMS = ("tasks", "reward", "rubric", "thinking", "reply_format")
_RANGES: dict[str, tuple[float, float]] = {
    "seed": (0, 2**32 - 1),
    "token_limit": (1, MAX_TOKEN_LIMIT),
    "turn_limit": (1, MAX_TURN_LIMIT),
    "training_token_limit": (1, MAX_TOKEN_LIMIT),
    "tighten_to": (1, MAX_TOKEN_LIMIT),
    "replay_every": (0, MOST_STEPS),
    "minutes": (0.01, 100_000.0),
    "warmup_tasks": (1, 500_000),
    "warmup_epochs": (0.01, 100.0),
    "length_weight": (0.0, 1.0),
    "redraws": (0, 16),
    "prompt_tasks": (1, 10_000),
    "rank": (1, 256),
    "warmup_steps": (0, 100_000),
    "warmup_batch": (1, 256),
    "warmup_learning_rate": (1e-8, 0.1),
    "steps": (0, MOST_STEPS),
    "groups": (1, 64),
    "group_size": (2, 64),
    "learning_rate": (1e-8, 0.1),
    "temperature": (0.05, 2.0),
    "token_budget": (16, 1_000_000),
    "time_limit": (0.001, 1e7),
    "edits": (1, 64),
    "edit_examples": (1, 16),
    "inner_steps": (1, 256),
    "inner_learning_rate": (1e-8, 0.1),
    "tolerance": (0.0, 1.0),
    "validate_every": (1, 100_000),
    "validation_tasks": (1, 10_000),
    "test_tasks": (1, 10_000),
}
_CHOICES: dict[str, tuple[str | None, ...]] = {
    "rules": RULES,
    "reply_format": REPLY_FORMATS,
    "precision": PRECISIONS,
    "method": get_args(Method),
    "warmup": get_args(Warmup),
    "judge": ("keyword", "local", "llm"),
    "difficulty": (None, *DIFFICULTIES),
}


@dataclass(frozen=True)
class Preset:
    summary: str
    values: Mapping[str, Any]
    multi_turn: Mapping[str, Any] = field(default_factory=dict)  # changes, for long episodes
    built_in: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # changes, by game


_FULL = {
    "warmup_steps": 80,
    "steps": 60,
    "learning_rate": 5e-5,
    "validate_every": 20,
    "validation_tasks": 64,
    "test_tasks": 200,
}
PRESETS = {
    "quick": Preset(
        "About five minutes on two cores, on easy tasks. That is enough to see GRPO's gain in "
        "the token budget game. In the others, most of the gain is the warm-up's.",
        {"difficulty": "easy", "steps": 8, "validate_every": 8},
        multi_turn={
            "warmup_steps": 44,
            "warmup_batch": 2,
            "steps": 3,
            "validation_tasks": 8,
            "test_tasks": 12,
        },
        built_in={
            "budget": {
                "warmup": "protocol",
                "warmup_steps": 14,
                "steps": 8,
                "groups": 8,  # with fewer, a step's reward mostly shows which tasks it drew
                "group_size": 4,
                "learning_rate": 2e-4,
                "validate_every": 4,
                "validation_tasks": 32,
                "test_tasks": 64,
            }
        },
    ),
    "smoke": Preset(
        "A handful of steps, to check that training works. It learns next to nothing.",
        {
            "difficulty": "easy",
            "warmup_steps": 2,
            "warmup_batch": 2,
            "steps": 2,
            "groups": 1,
            "validation_tasks": 2,
            "test_tasks": 2,
        },
    ),
    "full": Preset("Every tier, by the curriculum. Up to an hour on two cores.", _FULL),
    "reasoning": Preset(
        "The phase before SEAL: easy tasks, meant for classic rules, which charge for no token.",
        {
            **_FULL,
            "difficulty": "easy",
            "warmup_steps": 150,
            "warmup_batch": 8,
            "warmup_learning_rate": 1e-3,
            "steps": 40,
            # Two groups at 5e-5 lower held-out accuracy: each step rewrites too much for one sum.
            "groups": 8,
            "learning_rate": 1e-5,
            "validation_tasks": 96,
        },
    ),
    "qwen": Preset(
        f"The full preset on {GPU_MODEL}. Meant for a GPU.",
        {**_FULL, "model": GPU_MODEL},
    ),
}


def configure(env: str, preset: str = DEFAULT_PRESET, **changes: Any) -> RunConfig:
    """A preset's config with the changes that are not None. The difficulty may be "all"."""
    if preset not in PRESETS:
        raise InputError(f"Unknown preset {preset!r:.40}. Use one of: {', '.join(PRESETS)}.")
    given = {name: value for name, value in changes.items() if value is not None}
    # A preset's tier would leave some of a person's own tasks out without a word.
    if given.get("difficulty", "all" if given.get("tasks") else None) == "all":
        given["difficulty"] = None
    if given.get("reward") or "rubric" in given:
        reward = given.get("reward", ())
        given["reward"] = (reward,) if isinstance(reward, str) else tuple(reward)
        given |= {"judge": "llm"} if "rubric" in given else {}
        env = custom.NAME if given.get("tasks") else env
    chosen = PRESETS[preset]
    values = {"precision": default_precision(), **chosen.values}
    if get_environment(env).multi_turn:
        values |= chosen.multi_turn
    elif given.get("thinking"):  # a gold reply would teach it not to think
        values["warmup"] = "sampled"
    if all(given.get(n) in (None, getattr(RunConfig, n)) for n in _OWN_TERMS):
        values |= chosen.built_in.get(env, {})
    return replace(RunConfig(env=env, preset=preset, **values), **given)


def default_precision() -> Precision:
    chosen = os.environ.get("POLYMATH_PRECISION") or "auto"
    if chosen not in PRECISIONS:
        raise InputError(f"POLYMATH_PRECISION must be one of: {', '.join(PRECISIONS)}.")
    return chosen


_SEQUELS: dict[Method, dict[str, Any]] = {
    "seal": {"warmup_steps": 60, "steps": 6, "learning_rate": 2e-4},
    "grpo": {"warmup_steps": 0, "steps": 40, "learning_rate": 1e-5},
    "shortest": {"warmup_steps": 0, "steps": 40, "learning_rate": 1e-4},
}
# What a sequel may choose. Its tasks, limits and judge are those of the run that it goes on from.
SEQUEL_FIELDS: tuple[str, ...] = (
    "seed",
    "steps",
    "time_limit",
    "warmup_steps",
    "learning_rate",
    "edits",
    "edit_examples",
    "inner_steps",
    "inner_learning_rate",
    "tolerance",
)


def sequel(first: RunConfig, start: str, method: Method = "seal", **changes: Any) -> RunConfig:
    """The config of a run that shortens, under strict rules, what the run at `start` learned."""
    values: dict[str, Any] = {name: getattr(RunConfig, name) for name in SEQUEL_FIELDS}
    values |= {"warmup_batch": 2, "warmup_learning_rate": 1e-3}
    values |= _SEQUELS[method] | {name: v for name, v in changes.items() if v is not None}
    values |= {"minutes": None, "decide": False, "warmup_epochs": None, "tighten_to": None}
    return replace(first, start=start, method=method, rules="strict", tighten=False, **values)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
