"""The public Python API: see docs/reference.md. Importing it loads no PyTorch or Gradio."""

from polymath.audit.checker import check_environment
from polymath.audit.driver import audit, audit_reward
from polymath.core.curriculum import Phase
from polymath.core.display import Block, Check, Checklist, Field, Table, Text
from polymath.core.environment import Attack, Environment, Exploit, Game, Metric, Result, Reward
from polymath.core.episode import Episode, Reply, Score
from polymath.core.loop import Policy, play
from polymath.core.question import Question
from polymath.core.task import Limits, Settings, Split, Task
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError, PolymathError, ScoringError, SettingError
from polymath.grading.grade import grade
from polymath.inference.predict import predict
from polymath.policies.resolve import load_policy
from polymath.problem import reward_environment
from polymath.results.comparison import compare
from polymath.results.evaluation import evaluate, held_out
from polymath.results.scoring import score_row
from polymath.results.summary import summarise
from polymath.rewards.brevity import RightAndBrief
from polymath.runs.folder import Run
from polymath.runs.home import find_run
from polymath.runs.presets import configure
from polymath.training.against import train_against
from polymath.training.shorten.command import shorten
from polymath.training.worker import resume, train

__all__ = [
    "Attack",
    "Block",
    "Check",
    "Checklist",
    "Environment",
    "Episode",
    "Exploit",
    "Field",
    "Game",
    "InputError",
    "Limits",
    "Metric",
    "Phase",
    "Policy",
    "PolymathError",
    "Question",
    "Reply",
    "Result",
    "Reward",
    "RightAndBrief",
    "Run",
    "Score",
    "ScoringError",
    "SettingError",
    "Settings",
    "Split",
    "Table",
    "Task",
    "Text",
    "audit",
    "audit_reward",
    "check_environment",
    "compare",
    "configure",
    "environment_names",
    "evaluate",
    "find_run",
    "get_environment",
    "grade",
    "held_out",
    "load_policy",
    "play",
    "predict",
    "resume",
    "reward_environment",
    "score_row",
    "shorten",
    "summarise",
    "train",
    "train_against",
]
