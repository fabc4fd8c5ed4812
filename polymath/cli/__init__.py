"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from polymath.cli import (
    app,
    ask,
    audit,
    check,
    deploy,
    evaluate,
    export,
    mcp,
    pipeline,
    play,
    predict,
    runs,
    score,
    seal,
    shorten,
    simulate,
    tasks,
    train,
)
from polymath.engine import process
from polymath.errors import InputError, PolymathError
from polymath.grading import interrupts

_FAILED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130

# Not called `app`: importing the module of the `app` command would take that name.
cli = typer.Typer(
    help="Teach a small language model to be right in fewer tokens, and check its reward.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)

cli.command("app")(app.app)
cli.command("shorten")(shorten.shorten)
cli.command("predict")(predict.predict)
cli.command("serve")(predict.serve)
cli.command("play")(play.play)
cli.command("score")(score.score)
cli.command("simulate")(simulate.simulate)
cli.command("audit")(audit.audit)
cli.command("check")(check.check)
cli.command("tasks")(tasks.tasks)
cli.command("train")(train.train)
cli.command("seal")(seal.seal)
cli.command("pipeline")(pipeline.pipeline)
cli.command("runs")(runs.runs)
cli.command("stop")(runs.stop)
cli.command("rename")(runs.rename)
cli.command("delete")(runs.delete)
cli.command("compare")(runs.compare)
cli.command("eval")(evaluate.evaluate)
cli.command("export")(export.export)
cli.command("mcp")(mcp.mcp)
cli.command("ask")(ask.ask)
cli.command("deploy")(deploy.deploy)


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run a command. A failure is one line on stderr, with exit code 2 if the input was bad."""
    args = sys.argv[1:] if args is None else args
    process.prepare()
    process.collect_less_often()
    _show_progress()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every reply
    try:
        with interrupts.reaching_threads():
            code = cli(args or ["--help"], prog_name="polymath", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "polymath"
        _fail(f"{error.format_message().rstrip('.')}. See `{command} --help`.", _BAD_INPUT)
    except PolymathError as error:
        _fail(str(error), _BAD_INPUT if isinstance(error, InputError) else _FAILED)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(_INTERRUPTED)
    except OSError as error:
        # Python flushes stdout once more as it exits, and would report the same failure again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(_FAILED)
        _fail(str(error), _FAILED)
    sys.exit(code if isinstance(code, int) else 0)


def _show_progress() -> None:
    """Python shows only warnings by default, and a long wait would look like a hang."""
    logging.getLogger("polymath").setLevel(logging.INFO)
    if logging.lastResort:  # a handler of our own would repeat any that a library adds
        logging.lastResort.setLevel(logging.INFO)


def _fail(message: str, code: int) -> NoReturn:
    print("Error:", *message.split(), file=sys.stderr)
    sys.exit(code)
