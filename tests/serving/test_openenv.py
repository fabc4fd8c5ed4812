"""The environments under /envs, through OpenEnv's own client and validator."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import uvicorn
from openenv.cli.__main__ import app as openenv
from openenv.core.generic_client import GenericEnvClient
from starlette.applications import Starlette
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import polymath.envs
from polymath.core.episode import Episode
from polymath.core.loop import play, scripted
from polymath.envs import environment_names, get_environment
from polymath.serving import openenv_routes
from polymath.serving.openenv_routes import OpenEnvServers, manifest
from tests.support.app import running_app, wait_for
from tests.support.chat_server import free_port


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openenv")
    with running_app(folder, POLYMATH_MODEL=str(folder / "none")) as app:
        yield f"{app.url}/envs"
        assert "Traceback" not in app.log.read_text()


def client(url, name):
    return GenericEnvClient(base_url=f"{url}/{name}").sync()


def played_in_process(name, task):
    env = get_environment(name)
    episode = Episode(env, env.find_task(task))
    episode.step("junk" if episode.limits.turns > 1 else scripted(env).reply([episode])[0])
    if not episode.done:
        play([episode], scripted(env))
    return episode


def play_and_check(remote, name, first):
    episode = played_in_process(name, first.observation["task"])
    assert first.observation["text"] == episode.messages[1].content
    for turn in episode.turns:
        result = remote.step({"reply": turn.reply})
        assert (result.reward, result.observation["text"]) == (
            turn.result.reward,
            turn.result.observation,
        )
        assert result.done == (turn is episode.turns[-1]) == bool(result.observation["score"])
    assert result.observation["score"] == episode.score().to_json()


@pytest.mark.parametrize("name", environment_names())
def test_a_remote_episode_earns_what_it_earns_in_process_and_hides_its_answer(url, name):
    env = get_environment(name)
    with client(url, name) as remote:
        drawn = [remote.reset(seed=seed).observation["task"] for seed in (1, 2, 1)]
        assert drawn[0] == drawn[2] != drawn[1]
        first = remote.reset(seed=3, split="test", difficulty="medium")
        task = env.find_task(first.observation["task"])
        assert (task in env.tasks("test"), task.difficulty) == (True, "medium")
        state = remote.state()
        assert set(state) == {"episode_id", "step_count", "task", "status"}
        seen = (first.observation["text"], first.observation["instructions"])
        assert not [secret for secret in env.secrets(task) if secret in " ".join(seen)]
        play_and_check(remote, name, first)


def test_32_clients_at_once_each_play_their_own_episode(url):
    together = threading.Barrier(32, timeout=120)

    def visit(seed):
        with client(url, "sql") as remote:
            first = remote.reset(seed=seed)
            together.wait()
            play_and_check(remote, "sql", first)
            return first.observation["task"]

    with ThreadPoolExecutor(32) as pool:
        assert len(set(pool.map(visit, range(32)))) > 28


def test_a_bad_call_gets_a_message_and_leaves_the_episode_as_it_was(url):
    with client(url, "prd") as remote:
        with pytest.raises(RuntimeError, match="Reset first"):
            remote.step({"reply": "hello"})
        first = remote.reset(task="checkout")
        for options in ({"seed": "7"}, {"task": "none"}, {"split": []}, {"rule": "classic"}):
            with pytest.raises(RuntimeError, match=r"Use |whole number"):
                remote.reset(**options)
        with pytest.raises(RuntimeError, match="Invalid message"):
            remote.step({"text": "hello"})
        play_and_check(remote, "prd", first)
        with pytest.raises(RuntimeError, match="has ended"):
            remote.step({"reply": "hello"})
    stepped = httpx.post(f"{url}/prd/step", json={"action": {"reply": "hello"}})
    assert (stepped.status_code, "/ws" in stepped.json()["error"]) == (400, True)


@pytest.mark.parametrize("name", environment_names())
def test_the_server_and_its_manifest_pass_openenv_validate(url, name):
    folder = Path(polymath.envs.__file__).with_name(name)
    stored = (folder / "openenv.yaml").read_text()
    assert stored == manifest(get_environment(name)), "Run scripts/manifests.py."
    assert httpx.get(f"{url}/{name}/openenv.yaml").text == stored
    for target in (["--url", f"{url}/{name}"], [folder, "--level", "static"]):
        ran = CliRunner().invoke(openenv, ["validate", *map(str, target)])
        assert ran.exit_code == 0, ran.output


@contextlib.contextmanager
def serving(servers):
    app, port = Starlette(routes=servers.routes, lifespan=servers.lifespan), free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="warning"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        yield f"127.0.0.1:{port}/envs/budget"
    finally:
        server.should_exit = True
        thread.join()


def test_an_idle_connection_and_an_abandoned_session_give_their_place_back(monkeypatch):
    monkeypatch.setattr(openenv_routes, "MAX_CONNECTIONS", 1)
    create = {"jsonrpc": "2.0", "id": 1, "method": "openenv/session/create", "params": {}}
    with serving(OpenEnvServers([get_environment("budget")], idle=2)) as address:

        def has_room():
            return "result" in httpx.post(f"http://{address}/mcp", json=create).json()

        with connect(f"ws://{address}/ws") as idle:
            idle.send(json.dumps({"type": "reset", "data": {}}))
            idle.recv()
            assert not has_room()
            with pytest.raises(ConnectionClosed, match="Idle for 2 s"):
                idle.recv(timeout=60)
        wait_for(has_room, 60)  # which takes the place, and abandons it
        assert not has_room()
        wait_for(has_room, 60)
