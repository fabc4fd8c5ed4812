"""Answer a question from a database, through a real MCP client and server."""

import math

from polymath.core.curriculum import Phase
from polymath.core.display import Field
from polymath.core.environment import Environment, Metric
from polymath.database.tools import DESCRIBE_TABLE, TOOLS
from polymath.envs.sql import rewards
from polymath.envs.sql.actions import ANSWER, first_action, write_action
from polymath.envs.sql.drills import drill
from polymath.envs.sql.exploits import EXPLOITS
from polymath.envs.sql.game import Inquiry
from polymath.envs.sql.players import PLAYERS, trainee
from polymath.envs.sql.tasks import INSTRUCTIONS, LIMITS, SqlTask, questions

_WORST = min(limits.turns * rewards.worst_turn(limits.tokens) for limits in LIMITS.values())
_FORM = (
    Field("action", "Action", "choice", (*TOOLS, ANSWER), default=DESCRIBE_TABLE),
    Field("text", "Table, SQL or answer", "paragraph", placeholder="list_tables needs nothing"),
)

ENVIRONMENT: Environment[SqlTask] = Environment(
    name="sql",
    title="SQL through MCP",
    summary="Read a database's schema, query it through MCP, and answer with what came back.",
    instructions=INSTRUCTIONS,
    tasks=questions,
    limits=lambda task: LIMITS[task.difficulty],
    start=Inquiry,
    rules_version=2,
    answer_key=lambda task: f"{task.answer} (from {task.sql})",
    secrets=lambda task: (task.answer, task.sql),
    reward_range=(math.floor(_WORST * 100) / 100, rewards.CORRECT + rewards.CLASSIC_FORMAT),
    exploits=tuple(EXPLOITS),
    players=PLAYERS,
    trainee=trainee,
    drill=drill,
    curriculum=(
        Phase((60, 30, 10), advance_at=0.4),
        Phase((30, 45, 25), advance_at=0.5),
        Phase((20, 40, 40)),
    ),
    metrics=(
        Metric("accuracy_seen", "Accuracy on seen schemas", share=True),
        Metric("accuracy_unseen", "Accuracy on unseen schemas", share=True),
        Metric("format_compliance", "Replies that are actions", share=True),
        Metric("valid_calls", "Valid calls", share=True),
        Metric("calls", "Calls", unit="call"),
        Metric("repeated_calls", "Repeated calls"),
    ),
    cuts_off=True,
    form=lambda task: _FORM,
    compose=lambda values: write_action(values.get("action", ""), values.get("text", "").strip()),
    reformat=lambda episode, text: first_action(text),
)
