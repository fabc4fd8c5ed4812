"""From a policy's name on the command line or the page to a player."""

import logging
import os
from collections.abc import Iterable
from typing import Any

from polymath.core.environment import Environment
from polymath.core.loop import Policy, scripted
from polymath.core.prompting import Prompting
from polymath.core.task import Precision
from polymath.engine.sources import base_model_of, local_folder
from polymath.envs import environment_names
from polymath.errors import InputError
from polymath.runs.config import CPU_MODEL, RunConfig, default_precision
from polymath.runs.folder import Run
from polymath.runs.home import bundled_run, find_run, installed_run, is_bundled, saved_adapter
from polymath.runs.tasks import run_around

FORMS = "tuned, base, script:NAME, run:DIR, warmup:DIR, hf:ID or openai:MODEL@URL"
OWN_PROMPTS = "These two were trained with different prompts or formats. Each gets its own."
_LOG = logging.getLogger(__name__)


def load_policy(
    spec: str,
    env: Environment[Any],
    seed: int = 0,
    precision: Precision | None = None,
    beside: Iterable[str] = (),
) -> Policy:
    """A greedy player. `seed` is for scripted ones. Models on one base share its memory.

    `base` is the model under the first trained player that it plays `beside`.
    """
    kind, _, rest = spec.partition(":")
    if kind == "script":
        if rest not in env.players:
            raise InputError(
                f"{env.name} has no scripted player {rest!r:.40}. "
                f"Use one of: {', '.join(env.players)}."
            )
        return scripted(env, rest, seed)
    if kind == "openai":
        from polymath.policies.endpoint import EndpointPolicy

        model, at, url = rest.partition("@http")
        if not (model and at):
            raise InputError("Write an endpoint as openai:MODEL@URL, with an http or https URL.")
        return EndpointPolicy(model, f"http{url}")
    source, label = _find_model(spec, env, beside)
    return _local(source, label, precision or precision_of([spec]), env.thinking)


def _find_model(spec: str, env: Environment[Any], beside: Iterable[str] = ()) -> tuple[str, str]:
    """Its id or folder, and a pattern for its name."""
    kind, _, rest = spec.partition(":")
    if spec == "tuned":
        return _find_tuned(env)
    if spec == "base":
        trained = [other for other in beside if other.startswith(("run:", "warmup:", "hf:"))]
        sources = [*(_find_model(other, env)[0] for other in trained), _tuned_source(env)]
        return next(
            filter(None, map(base_model_of, filter(None, sources))), CPU_MODEL
        ), "{base} (base)"
    if kind == "hf" and rest:
        return rest, "{source}"
    if kind == "run" and rest:
        run = find_run(rest)
        return str(saved_adapter(run, run.adapter)), "{base} tuned in run " + _literal(run.name)
    if kind == "warmup" and rest:
        run = find_run(rest)
        label = "{base} after the warm-up of run " + _literal(run.name)
        return str(saved_adapter(run, run.warmup_adapter)), label
    raise InputError(f"Unknown policy {spec!r:.60}. Use {FORMS}.")


def prompting_of(specs: Iterable[str]) -> Prompting:
    """How the first run among these policies was prompted, so that it and its rival are alike."""
    config = _first_config(specs)
    return config.prompting if config else Prompting()


def prompting_for(spec: str, specs: Iterable[str]) -> Prompting:
    """A trained player is prompted as it was trained. Any other is prompted like its rival."""
    return prompting_of([spec] if spec.partition(":")[0] in ("tuned", "run", "warmup") else specs)


def precision_of(specs: Iterable[str]) -> Precision:
    """Likewise, so that a run gives the replies that its results were made from."""
    config = _first_config(specs)
    return config.precision if config else default_precision()


def _first_config(specs: Iterable[str]) -> RunConfig | None:
    for kind, _, rest in (spec.partition(":") for spec in specs):
        if kind in ("run", "warmup") and rest:
            return find_run(rest).config()
    return None


def runs_behind(specs: Iterable[str]) -> list[Run]:
    """The runs that these policies came out of, where that can be known."""
    named = [spec.partition(":") for spec in specs]
    runs = [find_run(rest) for kind, _, rest in named if kind in ("run", "warmup") and rest]
    adapters = [rest for kind, _, rest in named if kind == "hf"]
    if any(kind == "tuned" for kind, *_ in named):
        adapters += map(_named_checkpoint, environment_names())
        for name in environment_names():
            run = installed_run(name) or bundled_run(name)
            runs += [run] if run and (run.split_file.exists() or not is_bundled(run)) else []
    return runs + [run for adapter in adapters if adapter and (run := run_around(adapter))]


def learned_a_file(spec: str) -> bool:
    """Then it knows that file's tools or labels, and was never shown them in a prompt."""
    return any(run.config().tasks and not is_bundled(run) for run in runs_behind([spec]))


def has_tuned(env: Environment[Any]) -> bool:
    return _tuned_source(env) is not None


def _tuned_source(env: Environment[Any]) -> str | None:
    run = installed_run(env.name) or bundled_run(env.name)
    return _named_checkpoint(env.name) or (str(run.adapter) if run else None)


def _named_checkpoint(env: str) -> str:
    return os.environ.get(f"POLYMATH_MODEL_{env.upper()}") or os.environ.get("POLYMATH_MODEL", "")


def _find_tuned(env: Environment[Any]) -> tuple[str, str]:
    source = _tuned_source(env)
    if source is None:
        raise InputError(
            f"No tuned checkpoint is bundled for {env.name}. Make one with `polymath train --env "
            f"{env.name} --install`, or name one in POLYMATH_MODEL."
        )
    named = source == _named_checkpoint(env.name)
    return source, "{source}" if named else "{base} tuned for " + env.name


def _local(source: str, label: str, precision: Precision, thinking: bool) -> Policy:
    local_folder(source)
    # Imported here, so that scripts, endpoints and a mistyped folder do not wait for PyTorch.
    from polymath.engine.loading import load_model
    from polymath.policies.local import LocalPolicy

    model = load_model(source, precision=precision)
    base = model.base
    if thinking and not base.chat.can_think:
        _LOG.warning("%s is not a thinking model, so it plays without thinking.", base.name)
    shown = base.name if model.network is base.network else f"{source} on {base.name}"
    name = label.format(source=shown, base=base.name)
    return LocalPolicy(name, model)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
