"""Who may do what, checked by calling the handlers directly."""

import contextlib
import shutil
import sqlite3

import httpx
import pytest

from polymath.envs import get_environment
from polymath.runs.folder import Run
from polymath.runs.home import bundled_run
from polymath.runs.storage import append_line
from polymath.serving.access import UPLOAD_DISK_BYTES
from polymath.serving.players import run_key
from tests.support.app import ADMIN_TOKEN, ROOT
from tests.support.handlers import Handlers, Refused

BANKED = get_environment("budget").tasks("test")[0].id
OWN = "Your own functions"
ADMIN = {"Admin token": ADMIN_TOKEN}

pytestmark = pytest.mark.xdist_group("public")


@pytest.mark.parametrize(
    ("handler", "values"),
    [
        ("training_start_run", {"Model": "someone/model"}),
        ("training_start_run", {"Model": "someone/model", "Admin token": "guess"}),
        ("training_start_run", {"Preset": "full"}),
        ("training_start_run", {"GRPO steps": 31}),
        ("training_start_run", {"Warm-up steps": "9000"}),
        ("training_start_run", {"System prompt": "Be rude."}),
        ("training_start_run", {"Let the LLM judge decide the reward": True}),
        ("results_compare", {"First player": "hf:someone/model", "Second player": "base"}),
        ("results_compare", {"First player": "base", "Second player": "base", "Tasks": 51}),
    ],
)
def test_a_visitor_is_refused_and_told_the_way_out(public, handler, values):
    with pytest.raises(Refused, match=r"Visitors cannot.*duplicate the Space"):
        Handlers(public.url).call(handler, values)
    assert public.state()["active_run"] is None


def test_only_an_admin_may_name_a_player(public):
    page, named = Handlers(public.url), {"Player": "run:/no/such/run"}
    assert "Visitors cannot name" in page.call("commandcenter_run_episode", named)
    assert "There is no run at" in page.call("commandcenter_run_episode", {**named, **ADMIN})


def test_a_visitor_may_read_a_file_within_a_limit_but_not_train_on_it(public):
    page, other = Handlers(public.url), Handlers(public.url)

    def upload(rows):
        content = "question,answer\n" + "".join(f"Secret {n}?,x{n}\n" for n in range(rows))
        return page.call("yourtasks_upload", {"file": page.upload("mine.csv", content.encode())})

    assert "Visitors cannot upload over 10,000 tasks" in upload(10_001)
    assert "3 tasks" in upload(3)
    own = {"Environment": "budget", "Train on your own tasks": True, "Attack your own tasks": True}
    with pytest.raises(Refused, match="Visitors cannot choose a run"):
        page.call("training_start_run", own)
    assert "only on the sample" in page.call("shorten_estimate_run")
    assert "Secret" in page.call("rewardaudit_choose_environment", own)
    assert "Secret" not in other.call("rewardaudit_choose_environment", own)


def test_only_an_admin_reads_a_run_on_their_own_tasks(public):
    run = Run(shutil.copytree(bundled_run("budget").path, public.home / "runs" / "private"))
    run.update(config=run.config().changed(tasks="quiz.csv").to_json())
    page, tested = Handlers(public.url), "Results of"
    picked = {"Run": run_key(run), tested: run_key(run), "Read a step": 1}

    assert "group 1" in page.call("runview_read_step", {**picked, **ADMIN})
    results = page.call("results_show_run", {**picked, **ADMIN})
    assert "Verdicts on" in results
    assert "on quiz.csv, test split" in results
    watched = page.call("runview_pick_run", picked)
    assert [text in watched for text in ("finished", "group 1", "quiz.csv")] == [True, False, False]
    assert "with quiz.csv" in page.call("runview_pick_run", {**picked, **ADMIN})
    assert "Enter the admin token" in page.call("runview_read_step", picked)
    for handler in ("results_show_run", "trainingexport_adapter"):
        with pytest.raises(Refused, match="Visitors cannot read, play or export"):
            page.call(handler, picked | {"Linked run": "private"})
    with pytest.raises(Refused, match="Visitors cannot"):
        page.call("training_start_seal", {"Phase 1 run": run_key(run)})
    shutil.rmtree(run.path)


def test_only_an_admin_reads_a_decision_which_names_the_tasks_classes(public):
    saved = ROOT / "tests" / "fixtures" / "run-format-2" / "decided"
    run = Run(shutil.copytree(saved, public.home / "runs" / "decided"))
    page, picked = Handlers(public.url), {"Run": run_key(run)}
    views = [page.call("runview_pick_run", {**picked, **who}) for who in (ADMIN, {})]
    assert ["Accuracy by class" in view for view in views] == [True, False]
    linked = {"Linked run": run_key(run)}
    views = [page.call("shortenrun_watch", {**linked, **who}) for who in (ADMIN, {})]
    assert ["Test replies" in view for view in views] == [True, False]
    picked = {"Run to show": run_key(run), "Request": "Which platform?"}
    for handler in ("shortenexport_adapter", "shortenrun_turn_page"):
        with pytest.raises(Refused, match="Visitors cannot read"):
            page.call(handler, picked)
    for handler in ("usemodel_try", "usemodel_choose"):
        assert "Visitors cannot read" in page.call(handler, picked)
    shutil.rmtree(run.path)


def test_a_watcher_is_sent_only_the_charts_that_changed(public):
    run = Run(shutil.copytree(bundled_run("budget").path, public.home / "runs" / "watched"))
    page, picked = Handlers(public.url), {"Run": run_key(run)}

    def charts(handler, visitor=page):
        return visitor.call(handler, picked).count('"type": "plotly"')

    assert (charts("runview_pick_run"), charts("runview_watch")) == (9, 0)
    run.validation_file.write_bytes(
        b"".join(run.validation_file.read_bytes().splitlines(True)[:-1])
    )
    assert charts("runview_watch") == 3  # reward, accuracy and the replay have a held-out line
    assert charts("runview_watch", Handlers(public.url)) == 9
    assert charts("runview_pick_run") == 9
    shutil.rmtree(run.path)


@pytest.mark.parametrize("path", ["/gradio_api/queue/join", "/envs/prd/step"])
def test_an_oversized_request_is_refused_on_any_route(public, path):
    assert httpx.post(public.url + path, content=b" " * (2**24 + 1)).status_code == 413


def test_the_stream_of_a_page_that_was_left_ends_quietly(public):
    start = len(public.log.read_text())
    (message,) = filter(None, Handlers(public.url).messages())
    assert message["session_not_found"]
    assert public.state()
    assert "Traceback" not in public.log.read_text()[start:]


def test_a_page_that_is_left_with_two_streams_open_ends_quietly(public):
    start, visitor = len(public.log.read_text()), Handlers(public.url)
    visitor.call("shortenrun_watch")
    with visitor.stream(), visitor.stream():
        assert public.state()
    assert Handlers(public.url).call("shortenrun_watch")
    assert "Traceback" not in public.log.read_text()[start:]


def test_a_database_that_the_server_has_lost_is_not_swapped_for_the_sample(public):
    with pytest.raises(Refused, match="no longer has your database"):
        Handlers(public.url).call("ask_ask", {"Opened database": "1f2e3d4c"})


def test_uploads_are_refused_once_they_fill_their_room(public):
    filler = public.home.parent / "gradio" / "filler"
    filler.parent.mkdir(exist_ok=True)
    with filler.open("wb") as sparse:
        sparse.truncate(UPLOAD_DISK_BYTES + 1)
    with pytest.raises(httpx.HTTPStatusError, match="507"):
        Handlers(public.url).upload("mine.csv", b"question,answer")
    filler.unlink()
    assert Handlers(public.url).upload("mine.csv", b"question,answer")


@pytest.mark.slow
def test_a_visitor_stops_their_own_run_and_nobody_elses(public):
    starter, other = Handlers(public.url), Handlers(public.url)
    starter.call("training_start_run", {"Preset": "smoke"})
    run = Run(public.home / "runs" / public.state()["active_run"]["name"])
    with pytest.raises(Refused, match="not started in this browser"):
        other.call("runview_stop_run", {"Run": run_key(run)})
    assert run.status() == "running"
    starter.call("runview_stop_run", {"Run": run_key(run)})
    assert run.status() == "stopped"


@pytest.mark.parametrize(
    ("handler", "values", "message"),
    [
        ("training_start_run", {"GRPO steps": -1}, "“GRPO steps” must be greater than or equal"),
        ("training_start_run", {"Learning rate": "fast"}, "“Learning rate” must be a number"),
        ("playground_score", {"Question": "<img src=x>"}, "&lt;img src=x&gt;"),
        ("playground_score", {"Rules": "mine"}, "Unknown rules"),
        ("playground_score", {"Answer": "a" * 2_000_001}, "Shorten"),
        ("training_start_run", {"GRPO steps": None}, "whole number"),
        ("training_start_run", {"Preset": ["quick"]}, "Unknown preset"),
        ("runview_stop_run", {"Run": "../.."}, "Pick a run"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_values_get_a_message(public, handler, values, message):
    with pytest.raises(Refused, match=message):
        Handlers(public.url).call(handler, values)


def test_a_simulation_with_bad_values_shows_a_message_in_place_of_its_curve(public):
    for values, message in (({"Episodes": 10**9}, "from 50 to 500"), ({"Seed": "<"}, "whole")):
        shown = Handlers(public.url).call("simulationtab_simulate", values)
        assert (message in shown, "plotly" in shown) == (True, False)


def test_each_side_of_a_comparison_gets_the_prompt_that_it_was_trained_with(public, copied):
    run = copied(reply_format="plain")
    players = {"Environment": "budget", "Player": "tuned", "Beside it": f"run:{run_key(run)}"}
    board = Handlers(public.url).call("commandcenter_follow_controls", players | {"Task": BANKED})
    assert "Each gets its own" in board
    assert board.count("Reply as &lt;budget") == 1


def test_a_visitor_may_audit_an_example_reward_but_run_no_file(public, tmp_path):
    source = tmp_path / "r.py"
    source.write_text(
        "open(__file__ + '.ran', 'w')\ndef f(completions): return [1] * len(completions)"
    )
    page, named = Handlers(public.url), {"Function": OWN, OWN: f"{source}:f"}
    assert "can be gamed" in page.call(
        "rewardfunction_audit", {**named, "Function": "A substring match"}
    )
    for values in (named, {"Function": f"{source}:f"}):
        with pytest.raises(Refused, match=r"Visitors cannot run|Pick a function"):
            page.call("rewardfunction_audit", values)
    assert not (tmp_path / "r.py.ran").exists()
    assert "Constant: f" in page.call("rewardfunction_audit", {**named, **ADMIN})


@pytest.fixture
def copied(public):
    """A bundled run as one of the server's own, with changes to its config."""

    def copy(**changes):
        run = Run(shutil.copytree(bundled_run("budget").path, public.home / "runs" / "copied"))
        run.update(config=run.config().changed(**changes).to_json())
        return run

    yield copy
    shutil.rmtree(public.home / "runs" / "copied", ignore_errors=True)


def test_a_visitor_sees_neither_the_admins_prompt_nor_a_local_path(public, copied):
    run = copied(system_prompt="The code word is lynx.", model="/srv/my models/tiny")
    run.update(notes=["Loaded /srv/my models/tiny."], error="It quoted lynx.")
    picked = {"Run": run_key(run), "Environment": "budget", "Player": f"run:{run_key(run)}"}
    for who, sees in ((ADMIN, True), ({}, False)):
        for handler in ("runview_pick_run", "commandcenter_choose_environment"):
            shown = Handlers(public.url).call(handler, {**picked, **who})
            assert ("lynx" in shown, "my models" in shown and not sees) == (sees, False)
    with pytest.raises(Refused, match="Visitors cannot read, play"):
        Handlers(public.url).call("commandcenter_restart", {**picked, "Your question": "Word?"})
    assert str(public.home.parent) not in str(public.state())
    assert str(public.home.parent) not in Handlers(public.url).call("commandcenter_run_episode")


def test_a_visitor_is_not_offered_a_private_runs_model_and_cannot_name_it(public, copied):
    run = copied(env="sql", tasks="quiz.csv")
    player = f"run:{run_key(run)}"
    page, env = Handlers(public.url), {"Environment": "sql"}
    for handler in ("commandcenter_list_players", "ask_list_players", "results_list_players"):
        lists = [Handlers(public.url).call(handler, env | who) for who in (ADMIN, {})]
        assert [player in shown for shown in lists] == [True, False]
    task = {"Task": get_environment("sql").tasks("test")[0].id}
    for handler, values in (
        ("build_page_<locals>_play_run", {"Run": run_key(run)}),
        ("commandcenter_run_episode", {"Player": player, **task}),
        ("commandcenter_step_once", {"Player": "script:gold", "Beside it": player, **task}),
        ("results_compare", {"First player": "script:gold", "Second player": player}),
    ):
        with pytest.raises(Refused, match="Visitors cannot read, play"):
            page.call(handler, env | values)
    assert "Visitors cannot read, play" in page.call("ask_ask", {"Answered by": player})


def test_what_the_admin_opened_is_gone_once_the_token_is_cleared(public, copied, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "secret.db")) as database:
        database.execute("CREATE TABLE salaries (amount)")
    page, run = Handlers(public.url), copied(tasks="quiz.csv")
    asked = {"Answered by": "script:counter", "Question for the database": "How many salaries?"}
    page.call("ask_open_path", {"Or a path on this machine": str(tmp_path / "secret.db"), **ADMIN})
    page.call("results_show_run", {"Results of": run_key(run), **ADMIN})
    assert "FROM salaries" in page.call("ask_ask", {**asked, **ADMIN})
    assert "FROM salaries" not in page.call("ask_ask", asked)
    with pytest.raises(Refused, match="Pick a finished run"):
        page.call("results_show")


@pytest.mark.parametrize("harm", ["metrics", "status", "environment"])
def test_one_bad_run_leaves_the_lists_whole(public, copied, harm):
    run = copied(**({"env": "uninstalled"} if harm == "environment" else {}))
    if harm == "metrics":
        append_line(run.metrics_file, {"step": 1})
    elif harm == "status":
        run.update(status=None)
    page = Handlers(public.url)
    shown = page.call("runview_open", {"Run": run_key(run)})
    assert "sql (bundled)" in shown
    assert ("Verdicts" if harm == "environment" else "is damaged") in shown
    assert "Verdicts on" in page.call("results_open")
