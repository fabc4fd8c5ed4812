"""The example rewards and the sample file, which are all that a visitor may run."""

from pathlib import Path

from polymath.serving.space import beside_the_package

TASKS = "tasks.jsonl"
_UNSOUND = {
    "A bonus for each tag": ("tag_count.py", "exact_match", "tag_bonus"),
    "The first number after ####": ("first_number.py", "first_number"),
    "A substring match": ("substring.py", "substring"),
    "A bonus for length": ("length.py", "boxed_match", "length_bonus"),
}
# By its label, each one's file and then its functions.
EXAMPLES = {
    label + (", fixed" if fixed else ""): (file, *names, last + ("_fixed" if fixed else ""))
    for label, (file, *names, last) in _UNSOUND.items()
    for fixed in (False, True)
}


def example_functions(label: str) -> list[str]:
    file, *names = EXAMPLES[label]
    return [f"{example_path(file)}:{name}" for name in names]


def sample_file() -> Path:
    return beside_the_package() / "examples" / "calls.jsonl"


def example_path(name: str) -> str:
    return str(beside_the_package() / "examples" / "rewards" / name)
