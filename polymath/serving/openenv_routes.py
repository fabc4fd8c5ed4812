"""Every environment as an OpenEnv server under /envs/NAME, on the page's port."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from functools import partial
from http import HTTPStatus
from typing import Any

import yaml
from openenv.core.env_server.http_server import create_fastapi_app
from openenv.core.env_server.types import ConcurrencyConfig
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from polymath import __version__
from polymath.core.environment import Environment
from polymath.errors import InputError
from polymath.serving.openenv_adapter import Connection, EpisodeState, ReplyAction, TurnObservation

MAX_CONNECTIONS = 64  # to each environment
IDLE_SECONDS = 300.0
_GOING_AWAY = 1001


class OpenEnvServers:
    """Give `routes` and `lifespan` to the application that carries them."""

    def __init__(
        self, envs: Iterable[Environment[Any]], idle: float = IDLE_SECONDS, shared: bool = False
    ) -> None:
        self._apps = {env.name: _server(env, idle, shared) for env in envs}
        self.routes = [
            Mount(f"/envs/{name}", _closing_when_idle(app, idle))
            for name, app in self._apps.items()
        ]

    @contextlib.asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """A mounted app gets no start-up event, and OpenEnv's reaper waits for one."""
        async with contextlib.AsyncExitStack() as started:
            for app in self._apps.values():
                await started.enter_async_context(app.router.lifespan_context(app))
            yield


def manifest(env: Environment[Any]) -> str:
    """The environment's openenv.yaml."""
    validation = {
        "reward": {"range": list(env.reward_range), "oracle_tolerance": 0.0, "floor_margin": 0.1},
        "resources": {"cpu": 1.0, "memory_mb": 1024, "disk_mb": 512, "episode_timeout_s": 300.0},
        "capabilities": {"verifier": {"kind": "reward_channel"}},
        "types": {"tags": ["text", "token-efficiency"]},
    }
    about = {"spec_version": 1, "name": env.name, "version": __version__, "type": "space"}
    served = {"runtime": "fastapi", "port": 7860, "validation": validation}
    return str(yaml.safe_dump(about | served, sort_keys=False))


def _server(env: Environment[Any], idle: float, shared: bool) -> Any:
    app = create_fastapi_app(
        partial(Connection, env, shared),
        ReplyAction,
        TurnObservation,
        concurrency_config=ConcurrencyConfig(
            max_concurrent_envs=MAX_CONNECTIONS, session_timeout=idle
        ),
        env_name=env.name,
        state_cls=EpisodeState,
    )
    app.add_route("/openenv.yaml", lambda _: Response(manifest(env), media_type="text/yaml"))
    app.add_exception_handler(
        InputError, lambda _, error: JSONResponse({"error": str(error)}, HTTPStatus.BAD_REQUEST)
    )
    return app


def _closing_when_idle(app: ASGIApp, idle: float) -> ASGIApp:
    """OpenEnv frees an idle connection's place but leaves it open, on a closed episode."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_in_time() -> Message:
            try:
                return await asyncio.wait_for(receive(), idle)
            except TimeoutError:
                reason = f"Idle for {idle:g} s. Connect and reset again."
                await send({"type": "websocket.close", "code": _GOING_AWAY, "reason": reason})
                return {"type": "websocket.disconnect", "code": _GOING_AWAY}

        await app(scope, receive_in_time if scope["type"] == "websocket" else receive, send)

    return serve
