"""How a model was prompted in training and which tasks it saw: from its run, or from its export."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from polymath.core.prompting import Prompting
from polymath.errors import InputError, first_line
from polymath.files.splits import Sides
from polymath.runs.folder import Run
from polymath.runs.storage import write_json
from polymath.runs.tasks import sides_in

ORIGIN_FILE = "polymath.json"


@dataclass(frozen=True)
class Origin:
    prompting: Prompting
    split: Sides  # of a task file, by each question's hash
    # The confidence from which a reply is sure: the tuned model's, and the classifier's.
    threshold: float | None = None
    classifier_threshold: float | None = None

    @classmethod
    def of(cls, run: Run) -> "Origin":
        saved = (run.status() == "finished" and run.info().get("decision")) or {}
        handovers = filter(None, (saved.get("tuned_handover"), saved.get("handover")))
        thresholds = {one["player"]: one["threshold"] for one in handovers}
        prompting, split = run.config().problem.prompting, sides_in([run], built_in=False)
        return cls(prompting, split, thresholds.get("tuned"), thresholds.get("classifier"))

    @classmethod
    def read(cls, path: Path) -> "Origin":
        try:
            saved = json.loads(path.read_bytes())
            return cls(Prompting(**saved["prompting"]), dict(saved["split"]))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)}). Export again.") from error

    def write(self, folder: Path) -> None:
        """A run on a game's own tasks and prompt has nothing to tell."""
        if self != Origin(Prompting(), {}):
            write_json(folder / ORIGIN_FILE, asdict(self))
