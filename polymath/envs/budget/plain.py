"""`budget` with no tags: the whole reply is the answer."""

from dataclasses import replace

from polymath.core.display import Field
from polymath.core.environment import Environment
from polymath.core.question import Question
from polymath.envs.budget import envelope
from polymath.envs.budget.reward import REWARDS


def without_tags(env: Environment[Question]) -> Environment[Question]:
    return replace(
        env,
        summary="Answer correctly, in as few tokens as you can.",
        reply_format="plain",
        instructions=env.plain_instructions or "",
        reward={name: reward.plain for name, reward in REWARDS.items()},
        weights={},
        exploits=(),
        write_reply=lambda answer, settings: answer,
        metrics=(),
        reply_start=None,
        fit_format=None,
        form=lambda task: (Field("answer", "Answer", "paragraph", placeholder="A short answer"),),
        compose=lambda values: values.get("answer", ""),
        reformat=lambda episode, text: envelope.unwrap(text),
    )
