"""Listing, naming, deleting and comparing runs, sound or damaged."""

import errno
import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

from polymath.engine.process import allowed_cores
from polymath.runs.folder import Run
from polymath.runs.home import BUNDLED, find_run, install_run, installed_run, list_runs, remember
from polymath.runs.privacy import without_paths
from polymath.runs.storage import append_line, read_lines, write_lines
from tests.support.command import polymath


@pytest.fixture
def copy(home):
    def run(name, source="budget"):
        skipped = shutil.ignore_patterns("adapter", "episodes")
        return Run(shutil.copytree(BUNDLED / source, home / "runs" / name, ignore=skipped))

    return run


def test_the_list_has_each_runs_name_date_and_headline(copy):
    run = copy("first")
    assert polymath("rename", "first", " Café  quiz ").code == 0
    final = polymath("runs", "Café quiz", "--json").lines[0]["results"]["rows"]["final"]
    headline = f"{final['accuracy']:.0%} at {final['mean_tokens']:.0f} tokens, from "
    (line,) = polymath("runs").out.splitlines()
    assert all(part in line for part in ("Café quiz", run.info()["created"][:10], headline))
    assert find_run("first") == run


@pytest.mark.parametrize("name", ["", "a/b", "..", "x" * 61, "second", "prd", "a\x1b[0m"])
def test_a_name_that_is_taken_or_unfit_for_a_file_is_refused(copy, name):
    run, _ = copy("first"), copy("second")
    assert (polymath("rename", run.path, name).code, run.name) == (2, "first")


def test_a_run_is_deleted_only_once_that_is_confirmed(copy):
    run = copy("first")
    for typed in ("", "no\n"):
        assert (polymath("delete", "first", stdin=typed).code, run.path.exists()) == (2, True)
    assert (polymath("delete", "first", stdin="yes\n").code, run.path.exists()) == (0, False)
    assert "cannot be changed" in polymath("delete", "prd", "--yes").err


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("info", ['{"experiment": {}}', '{"format_version": 1}', ""])
def test_another_tools_folder_is_not_listed_renamed_or_deleted(home, info):
    folder = home / "runs" / "x"
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(info)
    (folder / "validation.jsonl").write_text('{"step": 1, "loss": 0.5}\n')
    before = files_under(folder)
    for ran in (polymath("delete", folder, "-y"), polymath("rename", folder, "mine")):
        assert (ran.code, "not a Polymath run" in ran.err) == (2, True)
    assert (files_under(folder), list_runs()) == (before, [])


def test_an_empty_name_is_not_the_current_folder(copy, monkeypatch):
    run = copy("first")
    monkeypatch.chdir(run.path)
    assert (polymath("delete", "", "-y").code, run.info_file.exists()) == (2, True)


def test_a_run_behind_a_symlink_is_deleted_whole_with_that_link(copy, home, tmp_path):
    folder = copy("first").path.rename(tmp_path / "moved")
    (home / "runs" / "linked").symlink_to(folder)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").touch()
    (folder / "shortcut").symlink_to(tmp_path / "mine")
    assert polymath("delete", "linked", "-y").code == 0
    assert (folder.exists(), list((home / "runs").iterdir())) == (False, [])
    assert (tmp_path / "mine" / "notes.txt").exists()


@pytest.mark.parametrize("obstacle", ["another run", "permissions"])
def test_a_run_that_cannot_go_whole_is_left_whole(copy, monkeypatch, obstacle):
    run = copy("outer")
    if obstacle == "another run":
        copy("outer/sequels/inner")
    else:  # root, who may run the tests, is refused nothing by a real mode
        monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "evaluations")
    before, ran = files_under(run.path), polymath("delete", "outer", "-y")
    assert (ran.code, obstacle in ran.err, files_under(run.path)) == (2, True, before)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_new_run_in_an_installed_runs_folder_is_not_installed(copy, home, tmp_path, by_hand):
    def make(created):
        run = Run(copy("new").path.rename(tmp_path / "a"))
        run.adapter.mkdir()
        run.update(created=created)
        remember(run)
        return run

    install_run(run := make("2026-01-01"))
    assert installed_run("budget") == run
    if by_hand:
        shutil.rmtree(run.path)
    else:
        assert polymath("delete", run.path, "-y").code == 0
        assert not [path for path in home.rglob("*") if path.is_file()]
    make("2026-01-02")
    assert installed_run("budget") is None


def test_the_command_that_resumes_a_run_survives_a_shell(copy):
    run = copy("Application Support's")
    run.update(status="stopped")
    command = polymath("stop", run.path).out.split("`")[1]
    assert shlex.split(command) == ["polymath", "train", "--resume", str(run.path)]


def test_two_finished_runs_are_compared_from_their_saved_episodes(copy):
    first, second, other = copy("first"), copy("second"), copy("other", "sql")
    shutil.copyfile(second.evaluation_file("base"), second.evaluation_file("final"))
    (result,) = polymath("compare", "first", "second", "--json").lines
    gap = result["rows"]["first"]["accuracy"] - result["rows"]["second"]["accuracy"]
    assert result["paired"]["accuracy"] == pytest.approx(gap)
    assert gap > 0.5
    assert result["verdict"].startswith("“first” is better at the format")
    assert "different environments" in polymath("compare", first.path, other.path).out
    other.update(status="stopped")
    assert "no results yet" in polymath("compare", first.path, other.path).err


def edit_info(change):
    def edit(run):
        info = run.info()
        change(info)
        run.info_file.write_text(json.dumps(info))

    return edit


HARMS = {
    "a stray step": lambda run: append_line(run.metrics_file, {"step": 1}),
    "a bare step": lambda run: append_line(
        run.metrics_file, {"stage": "grpo", "step": 1, "seconds": 1}
    ),
    "a stray validation": lambda run: append_line(run.validation_file, {"step": 1}),
    "a stray episode": lambda run: append_line(run.evaluation_file("final"), {"reward": 1}),
    "no status": edit_info(lambda info: info.pop("status")),
    "no notes": edit_info(lambda info: info.update(notes=None)),
    "a bare best": edit_info(lambda info: info.update(best={"step": 1})),
    "a wrong config": edit_info(lambda info: info["config"].update(steps="many")),
    "a wrong model": edit_info(lambda info: info["config"].update(model=7)),
    "not an object": lambda run: run.info_file.write_text("[]"),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_damaged_run_is_one_line_of_the_list_and_can_be_deleted(copy, harm):
    harm(copy("harmed"))
    copy("sound")
    lines = {line["name"]: line for line in polymath("runs", "--json").lines}
    assert (lines["harmed"]["status"], lines["sound"]["status"]) == ("damaged", "finished")
    assert lines["harmed"].keys() == lines["sound"].keys()
    assert len(polymath("runs").out.splitlines()) == 2
    assert polymath("runs", "harmed").code == 2
    assert polymath("delete", "harmed", "--yes").code == 0


def test_a_run_opens_after_its_environment_is_uninstalled(copy):
    edit_info(lambda info: info["config"]["problem"].update(env="gone"))(copy("orphan"))
    assert "Verdicts" in polymath("runs", "orphan").out


def test_a_log_grows_on_a_disk_that_cannot_append(tmp_path, monkeypatch):
    log, opening = tmp_path / "log.jsonl", Path.open
    write_lines(log, [{"step": 1}])

    def whole_files_only(path, mode="r", *more, **named):
        if "a" in mode:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        return opening(path, mode, *more, **named)

    monkeypatch.setattr(Path, "open", whole_files_only)
    append_line(log, {"step": 2})
    assert read_lines(log) == [{"step": 1}, {"step": 2}]


@pytest.mark.parametrize(
    ("said", "quota", "cores"),
    [
        ("2", "max 100000", 2),
        ("", "200000 100000", 2),
        ("", "50000 100000", 1),
        ("", "max 1", None),
    ],
)
def test_a_containers_cores_are_its_quota(tmp_path, monkeypatch, said, quota, cores):
    monkeypatch.setenv("CPU_CORES", said)
    (tmp_path / "cpu.max").write_text(quota)
    assert allowed_cores(tmp_path / "cpu.max") == cores


def test_a_message_loses_its_paths_and_keeps_its_urls_and_ids():
    message = r"Loaded /srv/my models/tiny, '/a/b/c.json' and C:\x\y from org/name at http://h/v1."
    kept = "Loaded tiny, 'c.json' and y from org/name at http://h/v1."
    assert without_paths(message, "/srv/my models/tiny") == kept
