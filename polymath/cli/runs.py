"""`polymath runs` and `polymath stop`."""

from pathlib import Path
from typing import Annotated

import typer

from polymath.cli.options import JsonOption
from polymath.cli.output import draw, note, plain, print_json
from polymath.core.display import Text
from polymath.errors import InputError

RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or its name.")]


def runs(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Show this run's results.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List runs, newest first, or show one."""
    from polymath.runs.home import home, list_runs

    if folder:
        _show(folder, as_json)
        return
    found = list_runs()
    if not found:
        note(f"There are no runs in {home()}. Start one with `polymath train --env NAME`.")
    for run in found:
        try:
            line = run.summary()
        except InputError as error:
            note(str(error))
            continue
        if as_json:
            print_json(line)
        else:
            steps = f"{line['steps_done']}/{line['steps_total']} steps"
            print(plain(f"{line['status']:<12} {line['env']:<7} {steps:>15}  {line['path']}"))


def _show(folder: Path, as_json: bool) -> None:
    from polymath.analysis.decision_report import decision_blocks, run_decision
    from polymath.analysis.diagnosis import diagnose
    from polymath.analysis.run_results import result_blocks, run_results
    from polymath.runs.home import find_run

    run = find_run(folder)
    line, notes = run.summary(), run.info()["notes"]
    warnings = [finding.message for finding in diagnose(run.metrics(), run.validations())]
    decision = run_decision(run) if run.config().decide else {}
    if as_json:
        told = {"notes": notes, "warnings": warnings, **decision}
        print_json({**told, **line, "results": run_results(run)})
        return
    state = f"{line['status']}, {line['steps_done']}/{line['steps_total']} steps, {line['model']}"
    sentences = filter(None, [state, line["error"], *([] if decision else notes + warnings)])
    blocks = decision_blocks(decision) if decision else result_blocks(run)
    draw([Text(run.name, "\n".join(sentences)), *blocks])


def stop(folder: RunArgument) -> None:
    """Stop a run and save it."""
    from polymath.runs import control
    from polymath.runs.home import find_run

    run = find_run(folder)
    if not control.stop(run):
        note("It had no worker to stop.")
    again = "" if run.status() == "finished" else f" `polymath train --resume {run.path}` goes on."
    print(plain(f"Run {run.name} is {run.status()}.{again}"))
