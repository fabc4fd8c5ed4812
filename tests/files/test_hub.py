"""`datasets` reads a folder laid out as a repository just as it reads one on the Hub."""

import datasets
import pytest

from polymath.errors import InputError
from polymath.files import hub
from polymath.runs.folder import Run
from polymath.runs.presets import configure
from polymath.runs.tasks import open_saved
from polymath.training.plan import Plan, create
from tests.support.command import jsonl, polymath

CONFIGS = ("main", "socratic")
SIZES = {"train": 10, "test": 3}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "school" / "sums"
    folder.mkdir(parents=True)
    card = "---\nconfigs:\n"
    for config in CONFIGS:
        card += f"- config_name: {config}\n  data_files:\n"
        for split, size in SIZES.items():
            card += f"  - split: {split}\n    path: {config}-{split}.jsonl\n"
            rows = (
                {
                    "question": f"{config} {split}: {n} + 1?",
                    "answer": f"{n}+1={n + 1}\n#### {n + 1}",
                }
                for n in range(size)
            )
            (folder / f"{config}-{split}.jsonl").write_text(jsonl(*rows))
    (folder / "README.md").write_text(card + "---\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    hub.download.cache_clear()
    return folder


@pytest.mark.parametrize(
    ("suffix", "config", "split"),
    [("", "main", "train"), (":socratic", "socratic", "train"), ("::test", "main", "test")],
)
def test_a_config_and_a_split_are_optional(suffix, config, split):
    lines = polymath("tasks", f"hf:school/sums{suffix}", "--env", "math", "--json").lines
    assert [line["question"] for line in lines] == [
        f"{config} {split}: {n} + 1?" for n in range(SIZES[split])
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("hf:school/sums:other", "no config 'other'.*main, socratic"),
        ("hf:school/sums:main:dev", "no split 'dev'.*train, test"),
        ("hf:school/absent", "Cannot load hf:school/absent"),
        ("hf:../sums", "names no data set"),
        ("hf:", "names no data set"),
    ],
)
def test_a_bad_name_is_refused_with_the_way_out(source, message):
    with pytest.raises(InputError, match=message):
        hub.download(source, 2**20)


def test_a_data_set_that_is_too_large_is_refused():
    with pytest.raises(InputError, match="is over"):
        hub.download("hf:school/sums", 100)


def test_a_run_keeps_its_own_copy_and_needs_the_hub_no_more(tmp_path, repository):
    plan = Plan.new(configure(env="math", tasks="hf:school/sums:main:train"))
    run = Run(tmp_path / "run")
    run.path.mkdir()
    create(run, plan)
    repository.rename(tmp_path / "gone")
    hub.download.cache_clear()
    assert run.config().problem.tasks == "hf:school/sums:main:train"
    assert open_saved(run).env.tasks("train") == plan.env.tasks("train")
