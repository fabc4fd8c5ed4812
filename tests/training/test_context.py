"""Rows that are longer than the model's context."""

import pytest

from polymath.core.task import SPLITS
from polymath.errors import InputError
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.runs.tasks import open_saved
from polymath.training import worker
from tests.support.command import jsonl


def on_rows(words, model, folder, **changes):
    """One row for each length of context."""
    rows = [
        {"context": "the " * count, "question": f"Is {n} row {'x' * n}?", "answer": "yes"}
        for n, count in enumerate(words)
    ]
    (folder / "rows.jsonl").write_text(jsonl(*rows))
    small = {"steps": 1, "group_size": 2, "validation_tasks": 40, "test_tasks": 40}
    own = {"tasks": str(folder / "rows.jsonl"), "reply_format": "plain", "token_limit": 4}
    return configure("budget", "smoke", model=model, warmup="reference", **small, **own, **changes)


@pytest.fixture
def short_sighted(tiny):
    return tiny(max_position_embeddings=400)


# With 250 words a row fits alone, and not after the examples of a run that decides.
@pytest.mark.parametrize(("words", "decide"), [(500, False), (250, True)])
def test_overlong_rows_of_every_split_are_skipped_and_named(short_sighted, tmp_path, words, decide):
    config = on_rows([30, words] * 20, short_sighted, tmp_path, decide=decide)
    run = Run(tmp_path / "run")
    worker.train(config, run)
    env = open_saved(run).env
    long = [{t.id for t in env.tasks(split) if len(t.question) > 4 * words} for split in SPLITS]
    assert all(long)
    assert set(run.info()["skipped"]) == set().union(*long)
    assert len(run.evaluations()["final"]) == len(env.tasks("test")) - len(long[-1])
    log = run.log_file.read_text()
    assert log.index("Skipped 20 tasks") < log.index("warm-up 1/")
    assert any(f"task {name} (“…" in run.info()["notes"][0] for name in long[0])

    worker.resume(run, steps=2)
    assert not list(run.path.glob("earlier-*"))


def test_a_row_that_fits_is_kept_however_many_bytes_it_has(short_sighted, tmp_path):
    run = Run(tmp_path / "run")
    worker.train(on_rows([250] * 12, short_sighted, tmp_path), run)
    assert (run.status(), run.info()["skipped"]) == ("finished", [])


def test_where_no_row_fits_the_run_says_so_before_it_trains(short_sighted, tmp_path):
    run = Run(tmp_path / "run")
    with pytest.raises(InputError, match=r"No train task fits.* 400 tokens"):
        worker.train(on_rows([500] * 12, short_sighted, tmp_path), run)
    assert not run.metrics()
