"""The rivals that need no language model: the commonest answer, and a linear classifier."""

from collections import Counter
from dataclasses import replace

from polymath.core.classes import answer_classes
from polymath.core.loop import Policy, ScriptedPolicy
from polymath.core.task import has_key, key_of
from polymath.grading.key import Kind
from polymath.training.job import Job

_MOST_ROWS = 30_000
_MOST_LABELS = 200
_NEARLY_ALL = 0.9
_NOT_LABELS = (Kind.JSON, Kind.CHOICE)  # a tool has arguments, and a letter means nothing


def commonest(job: Job) -> Policy:
    tasks = job.plan.train
    keys = [*map(job.env.answer_key, tasks)]
    usual = tasks[keys.index(Counter(keys).most_common(1)[0][0])]
    reply = job.gold_play([usual])[0].turns[0].reply
    script = ScriptedPolicy("scripted: always the commonest answer", lambda *_: reply)
    return replace(script, counter=job.settings.counter)


def fit_classifier(job: Job) -> None:
    """If the answers are labels."""
    if job.run.classifier_file.exists() or job.env.multi_turn or not job.env.has_gold:
        return
    tasks = [
        t for t in job.plan.train[:_MOST_ROWS] if has_key(t) and key_of(t).kind not in _NOT_LABELS
    ]
    classes = answer_classes(job.env, tasks)
    labels = [classes.get(task.id) or job.env.answer_key(task) for task in tasks]
    examples = dict(zip(labels, tasks, strict=True))
    rows = min(_MOST_ROWS, len(job.plan.train))
    if len(classes) < _NEARLY_ALL * rows or not 1 < len(examples) <= _MOST_LABELS:
        return
    from polymath.policies.classifier import Classifier  # scikit-learn is slow to import

    job.announce("Fitting a linear classifier")
    gold = job.gold_play([*examples.values()])
    replies = {label: one.turns[0].reply for label, one in zip(examples, gold, strict=True)}
    fitted = Classifier.fit([task.question for task in tasks], [replies[one] for one in labels])
    fitted.save(job.run.classifier_file)


def classifier(job: Job) -> Policy:
    from polymath.policies.classifier import Classifier

    return replace(Classifier.load(job.run.classifier_file), counter=job.settings.counter)
