import json
import re
import shutil

import pytest
import yaml

from polymath.serving.space import FILE_LIST, beside_the_package, write_space
from scripts.space_files import tracked
from tests.support.command import polymath


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_dry_run_writes_a_whole_space_and_calls_nobody(tmp_path, hub):
    space = tmp_path / "space"
    assert polymath("deploy", "me/terse", "--dry-run", "--out", space).code == 0
    files = files_in(space)
    front = yaml.safe_load((space / "README.md").read_text().split("---")[1])
    assert {front["app_file"], "polymath/runs/bundled/prd/run.json"} <= files
    assert f"gradio=={front['sdk_version']}\n" in (space / "requirements.txt").read_text()
    assert front["preload_from_hub"][0].startswith("HuggingFaceTB/SmolLM2-135M-Instruct ")
    assert not [name for name in files if re.search(r"(^|/)(\.|tests/|__pycache__)", name)]
    assert not hub.seen

    again = polymath("deploy", "me/terse", "--dry-run", "--out", space)
    assert (again.code, "not an empty folder" in again.err) == (2, True)


def test_a_deploy_uploads_that_folder_and_removes_only_stale_code(tmp_path, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_good")
    hub.files = ["polymath/cli/gone.py", "polymath/errors.py", "my-notes.txt"]
    ran = polymath("deploy", "me/terse", "--out", tmp_path / "space")
    assert ran.code == 0, ran.err
    created = json.loads(hub.seen["/api/repos/create"][1])
    assert (created["type"], created["sdk"]) == ("space", "gradio")
    assert hub.private
    lines = [
        json.loads(one) for one in hub.seen["/api/spaces/me/terse/commit/main"][1].splitlines()
    ]
    added, deleted = (
        {line["value"]["path"] for line in lines if line["key"] == key}
        for key in ("file", "deletedFile")
    )
    assert (added, deleted) == (files_in(tmp_path / "space"), {"polymath/cli/gone.py"})


def test_a_refused_deploy_says_why_without_the_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_stale")
    ran = polymath("deploy", "me/terse")
    assert (ran.code, "401" in ran.err, "hf_stale" in ran.err) == (1, True, False)


def test_a_public_space_is_deployed_to_only_if_that_is_asked_for(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_good")
    monkeypatch.setattr("polymath.serving.space.FOLDERS", ())
    hub.private = False
    for flags in ([], ["--private"]):
        ran = polymath("deploy", "me/terse", *flags)
        assert (ran.code, "--public" in ran.err, [*hub.seen]) == (2, True, ["/api/repos/create"])
    for hub.private in (False, None):
        assert (polymath("deploy", "me/terse", "--public").code, hub.private) == (0, False)


@pytest.mark.parametrize("beside", [".", "polymath/_space"], ids=["checkout", "wheel"])
def test_files_dropped_among_the_projects_are_left_out_and_named(tmp_path, monkeypatch, beside):
    write_space(project := tmp_path / "project")
    own = files_in(project)
    dropped = ["assets/me.png", "docs/plan.md", "examples/customers.csv", "polymath/my_reward.py"]
    for name in dropped:
        (project / name).write_text("secret")
    (project / beside).mkdir(exist_ok=True)
    for path in [path for path in project.iterdir() if path.name != "polymath"]:
        path.rename(project / beside / path.name)
    monkeypatch.setattr("polymath.serving.space._PACKAGE", project / "polymath")
    ran = polymath("deploy", "me/terse", "--dry-run", "--out", tmp_path / "space")
    assert files_in(tmp_path / "space") == own
    assert ", ".join(dropped) in ran.err


def test_the_list_of_the_projects_files_is_up_to_date():
    if not ((beside_the_package() / ".git").exists() and shutil.which("git")):
        pytest.skip("this is not a git checkout")
    assert FILE_LIST.read_text().splitlines() == tracked(), "Run `python scripts/space_files.py`."
