"""`polymath runs`, `stop`, `rename`, `delete` and `compare`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from polymath.cli.options import JsonOption
from polymath.cli.output import draw, note, plain, print_json
from polymath.core.display import Text
from polymath.errors import InputError
from polymath.runs.command_line import arguments

# Text, since an empty name would become the path of the current folder.
RunArgument = Annotated[str, typer.Argument(metavar="DIR", help="A run's folder, or its name.")]


def runs(
    folder: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="Show this run's results.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List runs, newest first, or show one."""
    from polymath.runs.home import home, list_runs
    from polymath.runs.listing import DAMAGED, NEWER, day, listed

    if folder:
        _show(folder, as_json)
        return
    found = list_runs()
    if not found:
        note(f"There are no runs in {home()}. Start one with `polymath train --env NAME`.")
    for run in found:
        line = listed(run)
        if line["status"] == NEWER:
            note(line["error"])
        elif as_json:
            print_json(line)
        elif line["status"] == DAMAGED:
            print(plain(f"{DAMAGED:<12} {run.name}  {line['error']}"))
        else:
            result = line["headline"] or f"{line['steps_done']}/{line['steps_total']} steps"
            state = f"{line['status']:<12} {day(line)}  {line['env']:<7}"
            print(plain(f"{state} {run.name}  {result}  {run.path}"))


def _show(folder: str, as_json: bool) -> None:
    from polymath.envs import environment_names
    from polymath.results.run_report import run_report
    from polymath.runs.home import MADE_BY, find_run

    run = find_run(folder)
    line, report = run.summary(), run_report(run)
    if as_json:
        print_json({**report.to_json(), **line})
        return
    state = f"{line['status']}, {line['steps_done']}/{line['steps_total']} steps, {line['model']}"
    sentences = (
        [state, line["error"], f"Go on with: {run.resume_command}"] if line["error"] else [state]
    )
    # A bundled copy may have its command among its notes.
    if line["env"] in environment_names() and not any(MADE_BY in said for said in report.notes):
        sentences.append(f"{MADE_BY} polymath {shlex.join(arguments(run.config()))}")
    draw([Text(run.name, "\n".join(sentences)), *report.blocks()])


def stop(folder: RunArgument) -> None:
    """Stop a run and save it."""
    from polymath.runs import control
    from polymath.runs.folder import Run
    from polymath.runs.home import find_run

    early = Run(Path(folder).expanduser().resolve())
    if not early.info_file.exists() and control.stop(early):
        print("Stopped before training began.")
        return
    run = find_run(folder)
    if not control.stop(run):
        note("It had no worker to stop.")
    told = f"Run {run.name} is {run.status()}."
    if run.status() != "finished":
        told += f" `{run.resume_command}` continues it."
    print(plain(told))


def rename(folder: RunArgument, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Give a run a name. Its folder stays where it is."""
    from polymath.runs import home

    run = home.find_run(folder, damaged=True)
    home.rename(run, name)
    print(plain(f"{run.path} is now named {run.name}."))


def delete(
    folder: RunArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete a run's folder, with its adapter and results."""
    from polymath.runs import deletion
    from polymath.runs.home import find_run

    run = deletion.deletable(find_run(folder, damaged=True))
    name = run.name
    if not yes:
        note(f"This deletes run {name} and all of {run.path}, for good. Type yes to go on:")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("Nothing was deleted. Type yes when asked, or give --yes.")
    deletion.delete(run)
    print(plain(f"Deleted run {name}."))


def compare(first: RunArgument, second: RunArgument, as_json: JsonOption = False) -> None:
    """Compare two finished runs from their saved results."""
    from polymath.results.run_report import runs_report
    from polymath.runs.home import find_run

    report = runs_report(find_run(first), find_run(second))
    if as_json:
        print_json(report.to_json())
    else:
        draw(report.blocks())
