"""The page, and the server that carries it and the JSON routes."""

import os
import secrets
import threading
from collections.abc import Iterator
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from polymath.errors import InputError, first_line
from polymath.grading.judge import Judge
from polymath.grading.live_judge import JudgeChoice, choose_judge
from polymath.runs.home import active_run
from polymath.runs.listing import listed
from polymath.runs.privacy import without_paths
from polymath.serving.access import VISITOR_JUDGE_CALLS_PER_HOUR, Access, Caller
from polymath.serving.load import MAX_BODY_BYTES
from polymath.serving.openenv_routes import OpenEnvServers
from polymath.serving.players import Players, known_run
from polymath.serving.routes import api_routes
from polymath.ui import controls
from polymath.ui.markup import notice, render
from polymath.ui.navigation import Navigation
from polymath.ui.queue import add_queue
from polymath.ui.site import Call, Site, Updates
from polymath.ui.streaming import allow_twin_streams, ending_lost_streams, send_updates_whole
from polymath.ui.tabs.ask import Ask
from polymath.ui.tabs.command_center import CommandCenter
from polymath.ui.tabs.playground import Playground
from polymath.ui.tabs.results import Results
from polymath.ui.tabs.rewards import GAME, Rewards
from polymath.ui.tabs.shorten import Shorten
from polymath.ui.tabs.simulation import SimulationTab
from polymath.ui.tabs.training import Training
from polymath.ui.theme import SCRIPT, STYLE, theme
from polymath.ui.uploads import refusing_uploads_when_full

# The server has forgotten the admin's data by then, and the page would go on showing it.
_RELOAD_ON_SIGN_OUT = "(shown) => { if (shown.includes('Signing out')) location.reload(); }"
# Higher than their limit, so that uploads and /api refuse in their own words.
_MAX_REQUEST_BYTES = 2 * MAX_BODY_BYTES
_DOWNLOAD_SECONDS = 3600  # how long a file that was made for a download is kept


def serve(
    host: str | None = None,
    port: int | None = None,
    judge_choice: JudgeChoice = "auto",
    open_browser: bool = False,
) -> None:
    """Serve until interrupted. The model loads once the page is up."""
    host = host or os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1"
    access, players = Access(host), Players()
    cap = None if access.private else VISITOR_JUDGE_CALLS_PER_HOUR
    judge = choose_judge(judge_choice, fallback=True, calls_per_hour=cap)
    page = build_page(judge, access, players)
    guards = [
        Middleware(RequestBodyLimitMiddleware, _MAX_REQUEST_BYTES),
        Middleware(ending_lost_streams),
    ]
    guards += [] if access.private else [Middleware(refusing_uploads_when_full)]
    servers = OpenEnvServers(controls.environments(), shared=not access.private)
    try:
        page.launch(
            server_name=host,
            server_port=port,
            share=False,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            ssr_mode=False,  # its Node server would take the port from the routes
            app_kwargs={
                "routes": [*api_routes(judge, lambda: _state(players), access), *servers.routes],
                "lifespan": servers.lifespan,
                "middleware": guards,
            },
            theme=theme(),
            css_paths=STYLE,
            head=f"<script>{SCRIPT.read_text()}</script>",
            quiet=True,
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            max_file_size=MAX_BODY_BYTES,
        )
    except OSError as error:
        raise InputError(
            f"Cannot serve on {host} ({first_line(error).split('. ')[0]}). "
            "Choose another --port or --host."
        ) from error
    print(f"Polymath is at {page.local_url}", flush=True)
    first = controls.environments()[0], Caller(admin=access.private)
    threading.Thread(target=players.preload, args=first, daemon=True).start()
    page.block_thread()


def build_page(judge: Judge, access: Access, players: Players) -> gr.Blocks:
    page = gr.Blocks(
        title="Polymath",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=(_DOWNLOAD_SECONDS, _DOWNLOAD_SECONDS),
    )
    with page:
        site = Site(page, judge, access, players)
        _add_header(site)
        verdict = _token_verdict(site)  # wired first, so that it does not wait for the tabs
        navigation = Navigation(site)
        with navigation.tabs as tabs:
            with navigation.tab("play") as tab:
                center = CommandCenter(site, tab)
            with navigation.tab("playground") as tab:
                Playground(site, tab)
            with navigation.tab("ask") as tab:
                Ask(site, tab)
            with navigation.tab("audit") as tab:
                rewards = Rewards(site, tab)
            with navigation.tab("simulation") as tab:
                SimulationTab(site, tab)
            with navigation.tab("shorten") as tab:
                own = Shorten(site, tab).tasks
            with navigation.tab("train") as tab:
                training = Training(site, tab)
            with navigation.tab("results") as tab:
                Results(site, tab)
        navigation.wire()
        site.admin_token.render()
        verdict.render()
        for area in site.areas:
            area.stamp.render()

        audit = rewards.game

        def play_run(call: Call) -> Iterator[Updates]:
            steps = center.play_run(call, known_run(call[training.view.picker]))
            yield {**next(steps), tabs: gr.Tabs(selected="play")}
            yield from steps

        def train_on_own(call: Call) -> Updates:
            call.caller.require_admin("train on their own file")
            return {**training.set_up_own_tasks(call), tabs: gr.Tabs(selected="train")}

        def attack_own(call: Call) -> Iterator[Updates]:
            steps = audit.show_own_tasks(call)
            yield {**next(steps), rewards.kind: GAME, tabs: gr.Tabs(selected="audit")}
            yield from steps

        site.on([own.train.click], train_on_own, training.reads, [tabs, *training.writes])
        site.on([own.attack.click], attack_own, audit.reads, [tabs, rewards.kind, *audit.writes])
        reads, writes = [training.view.picker, *center.reads], [tabs, *center.writes]
        site.on([training.view.play.click], play_run, reads, writes, lane="model", once=True)
    add_queue(page)
    allow_twin_streams(page)
    send_updates_whole(page)
    return page


def _add_header(site: Site) -> None:
    def draw() -> str:
        return render("header", players=site.players, judge=type(site.judge).__name__)

    def greet(call: Call) -> Updates:
        return {**refresh(call), site.visitor_key: call.caller.key or secrets.token_hex(16)}

    def refresh(call: Call) -> Updates:
        return {header: draw(), timer: gr.Timer(active=site.players.status == "loading")}

    header, timer = gr.HTML(draw(), elem_id="header"), gr.Timer(1, active=False)
    site.on([site.page.load], greet, [], [header, timer, site.visitor_key])
    site.on([timer.tick], refresh, [], [header, timer])


def _token_verdict(site: Site) -> gr.HTML:
    def check_token(call: Call) -> Updates:
        if call.caller.admin:
            return {verdict: notice("The token is right. You are the admin on this page.", "good")}
        if site.signed_out(call):
            return {verdict: notice("Signing out…", "busy")}
        wrong = "That is not the admin token. It is the server's POLYMATH_ADMIN_TOKEN."
        return {verdict: notice(wrong, "bad") if call.text(site.admin_token) else ""}

    verdict = gr.HTML(elem_id="admin-verdict", visible=bool(site.access.token), render=False)
    entered = [site.admin_token.submit, site.admin_token.blur]
    site.on(entered, check_token, [], [verdict])
    verdict.change(None, verdict, js=_RELOAD_ON_SIGN_OUT, api_visibility="private")
    return verdict


def _state(players: Players) -> dict[str, Any]:
    run = active_run()
    summary = run and {key: value for key, value in listed(run).items() if key != "path"}
    if summary:  # anyone may ask
        name = summary["model"]
        summary |= {"model": name and without_paths(name, name), "error": None}
    model = {"model": players.model, "model_status": players.status, "model_error": players.error}
    return {**model, "active_run": summary}
