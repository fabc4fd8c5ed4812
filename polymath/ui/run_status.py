"""Where a run stands, as a caller may see it."""

from collections.abc import Sequence
from functools import partial

from polymath.results.diagnosis import diagnose
from polymath.runs.folder import Run
from polymath.runs.storage import Row
from polymath.serving.access import Caller
from polymath.serving.players import run_label
from polymath.ui.markup import render


def run_status(run: Run, caller: Caller, metrics: Sequence[Row], validations: Sequence[Row]) -> str:
    status, config, info, progress = run.status(), run.config(), run.info(), run.progress()
    readable, told = caller.may_read(run), partial(caller.told, known=config.model)
    return render(
        "run",
        name=run_label(run),
        status=status,
        info=info,
        has_adapter=run.adapter.is_dir(),
        model=config.model and told(config.model),
        activity=told(progress.activity),
        error=info.get("error") and (told(info["error"]) if readable else "The run failed."),
        notes=[*map(told, info["notes"])] if readable else [],
        config=config,
        tasks=config.problem.tasks
        and (config.problem.tasks if readable else "the admin's own tasks"),
        progress=progress,
        latest=next(reversed([*run.warmup_validations(), *validations]), None),
        warnings=[
            symptom.message
            for symptom in diagnose(metrics, validations)
            if not (config.adaptive and symptom.kind == "no_learning")  # it stops by itself
        ],
        log=told(run.log_tail()) if readable and status in ("failed", "interrupted") else "",
    )
