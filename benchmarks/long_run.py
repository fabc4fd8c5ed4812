"""Whether memory or the time of a step grows when a run is ten times as long.

One worker trains the tuned `prd` adapter further. Its first tenth is what a short run would be.
"""

import argparse
from statistics import fmean

from harness import UNTESTED, grpo_steps, report, scratch, train

from polymath.runs.home import BUNDLED
from polymath.runs.presets import configure

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--steps", type=int, default=6, help="of the short run")
    given = parser.parse_args()
    start = {"model": str(BUNDLED / "prd" / "adapter"), "warmup_steps": 0, "groups": 2}
    with scratch() as folder:
        run, peak = train(
            configure("prd", steps=10 * given.steps, **start, **UNTESTED), folder / "run"
        )
        steps = grpo_steps(run)
    tenths = [steps[at : at + given.steps] for at in range(0, len(steps), given.steps)]
    figures = {
        "steps": len(steps),
        "peak_mb": peak,
        "most_mb_by_tenth": [max(step["memory_mb"] for step in part) for part in tenths],
        "seconds_by_tenth": [round(fmean(step["seconds"] for step in part), 2) for part in tenths],
    }
    report(figures, given.json)
