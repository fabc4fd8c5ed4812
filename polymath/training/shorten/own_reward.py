"""Take in a file that a person's own reward is to score, and audit that reward."""

from polymath.audit.driver import audit, can_audit
from polymath.core.prompting import Prompting
from polymath.core.task import Settings
from polymath.envs.custom import own_reward
from polymath.files.custom import fitted, open_custom
from polymath.files.record import Caution, Note
from polymath.files.splits import Sides
from polymath.files.text import source_name
from polymath.grading.live_judge import choose_judge
from polymath.results.task_set import shared_passages, sizes, too_small
from polymath.rewards.own import OwnReward
from polymath.runs.config import RunConfig
from polymath.training.shorten.intake import AUDITED, Intake, can_be_learned, check_size


def take_in_own(config: RunConfig, known: Sides, tell: Note) -> Intake:
    notes: list[str] = []
    env = open_custom(
        OwnReward.of(config.reward, config.rubric),
        config.tasks,
        system_prompt=config.system_prompt,
        columns=config.columns,
        known=known,
        note=notes.append,
    )
    check_size(env, source_name(str(config.tasks)))
    for note in (*notes, f"{sizes(env)}, to be scored by your own reward."):
        tell(note)
    warnings: list[str] = [note for note in notes if isinstance(note, Caution)]
    warnings += filter(None, [too_small(env), shared_passages(env)])
    report = None
    if can_audit(env):
        report = audit(env, example=config.example, sample=AUDITED)
        tell(f"Audit of the reward. {report.verdict}")
        warnings += report.warnings()
    env = fitted(env, Settings(), config.example)
    reward = own_reward(env)
    assert reward is not None
    return Intake(
        env,
        Prompting("plain", reward.system_prompt),
        needs_working=bool(env.worked_examples) or not env.has_gold,
        answers_can_be_learned=env.has_gold and can_be_learned(env, list(env.all_tasks())),
        audit=report.brief() if report else None,
        warnings=warnings,
        judge=choose_judge("keyword" if config.rubric is None else "llm"),
    )
