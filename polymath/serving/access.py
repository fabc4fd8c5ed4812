"""Who may do what: the machine's owner everything, a visitor one short run at a time."""

import hashlib
import hmac
import ipaddress
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from polymath.core.task import Task
from polymath.errors import InputError
from polymath.runs.folder import Run
from polymath.runs.home import home, is_bundled
from polymath.runs.presets import CPU_MODEL, GPU_MODEL, LARGER_CPU_MODEL, usual
from polymath.runs.privacy import without_paths
from polymath.runs.recipe import Recipe
from polymath.runs.storage import bytes_under, replace_file

VISITOR_PRESETS = ("quick", "smoke")
VISITOR_STEPS = 30
VISITOR_SEAL_ROUNDS = 2
VISITOR_DISK_BYTES = 2 * 10**9
VISITOR_EVALUATION_TASKS = 50
VISITOR_PREDICTIONS = 200  # rows of a file
VISITOR_JUDGE_CALLS_PER_HOUR = 200
VISITOR_TASKS = 10_000  # in an uploaded file
VISITOR_TASK_CHARACTERS = 8_000_000  # of all its questions, which stay in memory
UPLOAD_DISK_BYTES = 10**9
VISITOR_MINUTES = 4  # of `shorten`, on the sample file
_READING = "read, play or export a run on the admin's own tasks, reward, prompt or model"
# Any other may be a folder or a private repository, and may have learned from private data.
_PUBLIC_MODELS = (None, CPU_MODEL, LARGER_CPU_MODEL, GPU_MODEL)
WAY_OUT = (
    "You can run your own copy: clone Polymath and run `python app.py`, or on Hugging Face "
    "duplicate the Space (its ⋮ menu, then Duplicate this Space)."
)

TUNING = ("warmup_steps", "learning_rate", "temperature", "token_limit")
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Caller:
    admin: bool
    key: str = ""  # a random name that the caller's browser keeps
    can_sign_in: bool = False  # whether the server has an admin token

    def refusal(self, doing: str = _READING) -> str:
        sign_in = " Enter the admin token at the foot of the page." if self.can_sign_in else ""
        return f"Visitors cannot {doing}.{sign_in} {WAY_OUT}"

    def require_admin(self, doing: str) -> None:
        if not self.admin:
            raise InputError(self.refusal(doing))

    def told(self, message: str, known: str | None = None) -> str:
        """One of the product's messages. A visitor is not shown the paths of this machine."""
        return message if self.admin else without_paths(message, known)

    def may_read(self, run: Run) -> bool:
        """A run's episodes, log and model repeat what it was given, which may be private."""
        if self.admin or run.public_file.exists():
            return True
        config = run.config()
        own_model = config.model not in _PUBLIC_MODELS
        return not (
            config.problem.tasks
            or config.problem.own_reward
            or config.problem.system_prompt
            or own_model
        )

    def require_reader(self, run: Run) -> None:
        if not self.may_read(run):
            raise InputError(self.refusal())


VISITOR = Caller(admin=False)


@dataclass
class Access:
    host: str  # what the server is bound to
    token: str = field(default_factory=lambda: os.environ.get("POLYMATH_ADMIN_TOKEN", "").strip())

    @property
    def private(self) -> bool:
        """Whether only the machine's own user can reach the server, as far as it can tell."""
        return _is_loopback(self.host) and not self.token and not os.environ.get("SPACE_ID")

    def caller(self, headers: Mapping[str, str], token: str = "", key: str = "") -> Caller:
        if self.token:
            given = token.strip().encode(errors="replace")
            return Caller(hmac.compare_digest(given, self.token.encode()), key, True)
        proxied = any(name in headers for name in _PROXY_HEADERS)
        # Another name for this machine is a proxy's, or that of a page which rebound its DNS.
        direct = _is_loopback(_hostname(headers.get("host", "")))
        # A page on another port of this machine is not the owner's, and could run their files.
        own_page = headers.get("origin", "").partition("://")[2] in ("", headers.get("host"))
        own_page &= headers.get("origin") != "null"
        return Caller(self.private and direct and own_page and not proxied, key)

    def check_start(self, caller: Caller, config: Recipe) -> None:
        if caller.admin:
            return
        from_bundled = bool(config.start and is_bundled(Run(Path(config.start))))
        if config.start:
            if config.stage.steps > VISITOR_SEAL_ROUNDS:
                caller.require_admin(f"run SEAL for over {VISITOR_SEAL_ROUNDS} rounds")
            if config.preset not in VISITOR_PRESETS and not from_bundled:
                caller.require_admin("go on from a long run")
        elif config.preset not in VISITOR_PRESETS:
            caller.require_admin(f"use the {config.preset} preset")
        elif config.stage.steps > VISITOR_STEPS:
            caller.require_admin(f"train for over {VISITOR_STEPS} steps")
        chosen = (
            config.problem.tasks,
            config.problem.system_prompt,
            config.report_to,
            config.problem.judge != "keyword",
        )
        usual_model = config.model in (None, CPU_MODEL) or from_bundled
        if any(chosen) or config.problem.own_reward or not usual_model:
            caller.require_admin("choose a run's model, judge, reward, tasks, prompt or trackers")
        if not config.start:
            own, preset = config.settings(), usual(config).settings()
            if any(own[name] != preset[name] for name in TUNING):
                caller.require_admin("change a preset's rates, limits or warm-up")
        self.check_disk(caller)

    def check_disk(self, caller: Caller) -> None:
        if not caller.admin and bytes_under(home() / "runs") > VISITOR_DISK_BYTES:
            caller.require_admin("start a run, because earlier runs fill the disk allowed to them")

    def check_tasks(self, caller: Caller, tasks: Sequence[Task]) -> None:
        if len(tasks) > VISITOR_TASKS:
            caller.require_admin(f"upload over {VISITOR_TASKS:,} tasks")
        if sum(len(task.question) for task in tasks) > VISITOR_TASK_CHARACTERS:
            caller.require_admin(f"upload over {VISITOR_TASK_CHARACTERS:,} characters of questions")

    def check_download(self, caller: Caller, downloads: Path) -> None:
        if not caller.admin and bytes_under(downloads) > UPLOAD_DISK_BYTES // 2:
            caller.require_admin("export just now, as the room for downloads is full for an hour")

    def started(self, caller: Caller, run: Run) -> None:
        replace_file(run.starter_file, _digest(caller.key))
        if not caller.admin:
            run.public_file.touch()

    def check_control(self, caller: Caller, run: Run) -> None:
        starter = run.starter_file.read_bytes() if run.starter_file.exists() else b""
        if not (caller.key and hmac.compare_digest(starter, _digest(caller.key))):
            caller.require_admin("change a run that was not started in this browser")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest().encode()


def _hostname(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
