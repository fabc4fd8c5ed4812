"""Where runs live, and how to find them."""

import contextlib
import hashlib
import os
import re
import secrets
import time
from itertools import chain
from pathlib import Path

import platformdirs

from polymath.envs import environment_names
from polymath.errors import InputError
from polymath.runs import shapes
from polymath.runs.folder import Run
from polymath.runs.recipe import Recipe
from polymath.runs.storage import read_lines, replace_file

BUNDLED = Path(__file__).parent / "bundled"
EXAMPLE_RUN = BUNDLED / "calls"  # of `shorten`, on the example tool calls
LONGEST_NAME = 60
_SECONDS_TO_CLAIM = 60
MADE_BY = "It was made by:"  # begins the command that repeats a run


def home() -> Path:
    chosen = os.environ.get("POLYMATH_HOME")
    return (
        Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("polymath")
    )


def new_run(kind: Recipe | str) -> Run:
    if isinstance(kind, Recipe):
        kind = f"{kind.env}-{kind.stage.kind}" if kind.start else kind.env
    return Run(home() / "runs" / f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def remember(run: Run) -> None:
    """List a run that lives outside the home folder."""
    if run.path.parent != home() / "runs":
        replace_file(link_to(run), os.fsencode(run.path))


def link_to(run: Run) -> Path:
    return home() / "elsewhere" / hashlib.sha256(os.fsencode(run.path)).hexdigest()[:16]


def check_name(name: str, run: Run) -> str:
    """The name as it is kept. It must find this run alone, and do as a file's name."""
    name = " ".join(name.split())
    if not re.fullmatch(rf"\w[^/\\]{{0,{LONGEST_NAME - 1}}}", name) or not name.isprintable():
        raise InputError(
            f"A run's name has 1 to {LONGEST_NAME} characters, starts with a letter or a digit, "
            "and has no slash."
        )
    if any(other != run for other in _named(name)):
        raise InputError(f"Another run is named “{name}”. Choose another name.")
    return name


def rename(run: Run, name: str) -> None:
    """Its folder stays where it is, so whatever names the folder goes on working."""
    check_not_bundled(run)
    replace_file(run.name_file, check_name(name, run).encode())


def check_not_bundled(run: Run) -> None:
    if is_bundled(run):
        raise InputError(
            f"Run {run.name} ships with Polymath and cannot be changed. Start a new one."
        )


def is_run(run: Run) -> bool:
    """Whether Polymath wrote the folder, even if it is damaged. Other tools write `run.json`."""
    with contextlib.suppress(OSError):
        info = run.info_file.read_bytes()
        if b'"format_version"' in info and b'"prompt_hash"' in info:
            return True
    for log, shape in (
        (run.validation_file, shapes.validation),
        (run.evaluation_file("base"), shapes.episode),
    ):
        with contextlib.suppress(InputError):
            if read_lines(log, shape):
                return True
    with contextlib.suppress(OSError):
        return b"Run folder: " in run.log_file.read_bytes()  # a worker's first line
    return False


def check_is_run(run: Run) -> None:
    if not is_run(run):
        raise InputError(
            f"{run.path} is not a Polymath run, so it is left as it is. "
            "Give a folder from `polymath runs`."
        )


def list_runs() -> list[Run]:
    """The user's runs, newest first. One that cannot be read is listed last."""
    folders = list(home().glob("runs/*"))
    folders += (_read_link(link)[0] for link in home().glob("elsewhere/[!.]*"))
    runs = [Run(folder) for folder in folders]
    ours = (run for run in runs if run.info_file.exists() and is_run(run))
    return sorted(ours, key=_created, reverse=True)


def _created(run: Run) -> str:
    try:
        return str(run.info().get("created"))
    except InputError:
        return ""


def active_run() -> Run | None:
    return next((run for run in list_runs() if run.worker()), None)


def preparing_runs() -> list[Run]:
    """Those whose worker is still reading, asking a teacher or probing, and has saved no run."""
    runs = (run for run in map(Run, home().glob("runs/*")) if not run.info_file.exists())
    return [run for run in runs if _is_new(run) or run.worker()]


def _is_new(run: Run) -> bool:
    """Its worker may not have claimed it yet."""
    with contextlib.suppress(OSError):
        return time.time() - run.path.stat().st_mtime < _SECONDS_TO_CLAIM and not run.log_tail()
    return False


def bundled_runs() -> list[Run]:
    """The runs that ship with Polymath, in the environments' order. They are for reading only."""
    folders = (
        sorted(BUNDLED.glob(f"{name}*")) for name in (*environment_names(), EXAMPLE_RUN.name)
    )
    return [Run(folder) for folder in dict.fromkeys(chain.from_iterable(folders))]


def is_bundled(run: Run) -> bool:
    return run.path.resolve().is_relative_to(BUNDLED.resolve())


def bundled_run(env: str) -> Run | None:
    """The run that made an environment's tuned checkpoint."""
    run = Run(BUNDLED / env)
    return run if run.adapter.is_dir() else None


def install_run(run: Run) -> None:
    """Make a run its environment's `tuned` player, for as long as the run exists."""
    # With the time of its creation, so that a later run in the same folder is not taken for it.
    link = os.fsencode(run.path) + b"\0" + _created(run).encode()
    replace_file(home() / "tuned" / run.config().env, link)


def installed_run(env: str) -> Run | None:
    link = home() / "tuned" / env
    if not link.is_file():
        return None
    folder, created = _read_link(link)
    run = Run(folder)
    return run if run.adapter.is_dir() and created in ("", _created(run)) else None


def _read_link(link: Path) -> tuple[Path, str]:
    folder, _, created = os.fsdecode(link.read_bytes()).partition("\0")
    return Path(folder), created


def links_to(run: Run) -> list[Path]:
    """Everything in the home folder that leads to this run."""
    links = {link: link for link in home().glob("runs/*") if link.is_symlink()}
    for link in (*home().glob("elsewhere/[!.]*"), *home().glob("tuned/[!.]*")):
        links[link] = _read_link(link)[0]
    folder = os.path.realpath(run.path)
    return [link for link, target in links.items() if os.path.realpath(target) == folder]


def saved_adapter(run: Run, folder: Path) -> Path:
    """`folder`, one of the run's adapters, or an error that says why it is not there."""
    if folder.is_dir():
        return folder
    if is_bundled(run):
        raise InputError(f"Run {run.name} is bundled without that adapter. Train one of your own.")
    raise InputError(f"Run {run.name} has not saved that adapter. Wait for it, or resume it.")


def model_source(model: str | None) -> str | None:
    """`run:DIR` stands for that run's adapter."""
    if not (model and model.startswith("run:")):
        return model
    run = find_run(model.removeprefix("run:"))
    return str(saved_adapter(run, run.adapter))


def _named(name: str) -> list[Run]:
    return [run for run in (*list_runs(), *bundled_runs()) if name in (run.name, run.path.name)]


def find_run(where: str | Path, damaged: bool = False) -> Run:
    """A run by its folder, or by its name in `polymath runs`. With `damaged`, it may be so."""
    if not str(where).strip():  # as a path it would be the current folder
        raise InputError("The run's name is empty. Give a name or a folder from `polymath runs`.")
    run = Run(Path(where).expanduser().resolve())
    if not run.info_file.exists():
        named = _named(str(where))
        if len(named) != 1:
            cause = "Several runs are named" if named else "There is no run at"
            raise InputError(f"{cause} {str(where)!r:.200}. Give a folder from `polymath runs`.")
        (run,) = named
    if damaged:
        check_is_run(run)
    else:
        run.info()
    return run
