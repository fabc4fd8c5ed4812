"""From a policy's name on the command line or the page to a player."""

import contextlib
import logging
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polymath.core.environment import Environment
from polymath.core.loop import Policy, scripted
from polymath.core.prompting import Prompting
from polymath.core.task import Precision
from polymath.engine.sources import base_model_of, fetch, local_folder
from polymath.envs import environment_names, get_environment
from polymath.errors import InputError
from polymath.files.splits import Sides
from polymath.runs.folder import CLASSIFIER_FILE, Run
from polymath.runs.home import (
    bundled_run,
    find_run,
    installed_run,
    is_bundled,
    list_runs,
    saved_adapter,
)
from polymath.runs.origin import ORIGIN_FILE, Origin
from polymath.runs.presets import CPU_MODEL, default_precision
from polymath.runs.recipe import Recipe
from polymath.runs.tasks import merged, run_around, sides_in

if TYPE_CHECKING:
    from polymath.policies.local import LocalPolicy

FORMS = "tuned, base, script:NAME, run:DIR, warmup:DIR, classifier:DIR, hf:ID or openai:MODEL@URL"
OWN_PROMPTS = "These two were trained with different prompts or formats. Each gets its own."
_LOG = logging.getLogger(__name__)


def load_policy(
    spec: str,
    env: Environment[Any],
    seed: int = 0,
    precision: Precision | None = None,
    beside: Iterable[str] = (),
    own_prompt: bool = True,
) -> Policy:
    """A player that is greedy unless it thinks. `seed` is for scripted ones.

    `base` is the model under the first trained player that it plays `beside`. With `own_prompt`, a
    trained one is asked as it was in training, wherever an episode has only its game's own prompt.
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
    if kind == "classifier" and rest:
        from polymath.policies.classifier import Classifier

        folder = Path(rest).expanduser()
        return Classifier.load(
            (folder if folder.is_dir() else find_run(rest).path) / CLASSIFIER_FILE
        )
    source, label = _find_model(spec, env, beside)
    policy = _local(source, label, precision or precision_of([spec]), env.thinking)
    if own_prompt and spec != "base" and (prompting := _prompting_in(source)):
        policy.prompted = partial(_prompted, prompting)
    return policy


def _prompted(prompting: Prompting, env: Environment[Any]) -> Environment[Any]:
    own = get_environment(env.name) if env.name in environment_names() else None
    asked = (env.instructions, env.reply_format, env.thinking)
    if own is None or asked != (own.instructions, own.reply_format, own.thinking):
        return env
    return prompting.applied_to(env) if prompting.reply_format == "task" or env.plain else env


def _prompting_in(source: str) -> Prompting | None:
    if run := run_around(source):
        return run.config().problem.prompting
    return origin.prompting if (origin := _export_origin(source)) else None


def _export_origin(source: str) -> Origin | None:
    try:
        path = fetch(source, ORIGIN_FILE)
    except Exception:  # it has none, or cannot be reached, which loading it will report
        return None
    return Origin.read(path)


def _find_model(spec: str, env: Environment[Any], beside: Iterable[str] = ()) -> tuple[str, str]:
    """Its id or folder, and a pattern for its name."""
    kind, _, rest = spec.partition(":")
    if spec == "tuned":
        return _find_tuned(env)
    if spec == "base":
        trained = [other for other in beside if other.startswith(("run:", "warmup:", "hf:"))]
        sources = [*(_find_model(other, env)[0] for other in trained), tuned_source(env)]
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
    return next(filter(None, map(_own_prompting, specs)), Prompting())


def _own_prompting(spec: str) -> Prompting | None:
    if config := _first_config([spec]):
        return config.problem.prompting
    return _prompting_in(source) if (source := _export_named(spec)) else None


def _export_named(spec: str) -> str | None:
    kind, _, rest = spec.partition(":")
    return rest if kind == "hf" or (kind == "classifier" and not _run_named(spec)) else None


def _run_named(spec: str) -> Run | None:
    kind, _, rest = spec.partition(":")
    exported = kind == "classifier" and (Path(rest).expanduser() / ORIGIN_FILE).exists()
    names_one = kind in ("run", "warmup", "classifier") and rest and not exported
    return find_run(rest) if names_one else None


def prompting_for(spec: str, specs: Iterable[str]) -> Prompting:
    """A trained player is prompted as it was trained. Any other is prompted like its rival."""
    return _own_prompting(spec) or prompting_of([] if spec == "tuned" else specs)


def precision_of(specs: Iterable[str]) -> Precision:
    """Likewise, so that a run gives the replies that its results were made from."""
    config = _first_config(specs)
    return config.precision if config else default_precision()


def _first_config(specs: Iterable[str]) -> Recipe | None:
    return next((run.config() for run in map(_run_named, specs) if run), None)


def runs_behind(specs: Sequence[str]) -> list[Run]:
    """The runs that these policies came out of, where that can be known."""
    named = [spec.partition(":") for spec in specs]
    runs = [run for run in map(_run_named, specs) if run]
    adapters = [rest for kind, _, rest in named if kind == "hf"]
    if any(kind == "tuned" for kind, *_ in named):
        adapters += map(_named_checkpoint, environment_names())
        for name in environment_names():
            run = installed_run(name) or bundled_run(name)
            runs += [run] if run and (run.split_file.exists() or not is_bundled(run)) else []
    return runs + [run for adapter in adapters if adapter and (run := run_around(adapter))]


def learned_a_file(spec: str) -> bool:
    """Then it knows that file's tools or labels, and was never shown them in a prompt."""
    from_runs = (run.config().problem.tasks and not is_bundled(run) for run in runs_behind([spec]))
    return any(from_runs) or any(_exported_splits([spec]))


def seen_by_any(specs: Sequence[str], built_in: bool) -> Sides:
    """Where these policies had each task in training. An endpoint may serve any run's export."""
    known = [sides_in(runs_behind(specs), built_in), *_exported_splits(specs)]
    for run in list_runs() if any(spec.startswith("openai:") for spec in specs) else ():
        with contextlib.suppress(InputError):  # a damaged run has no export to speak of
            known.append(sides_in([run], built_in=False))
    return merged(known)


def _exported_splits(specs: Iterable[str]) -> list[Sides]:
    sources = filter(None, map(_export_named, specs))
    return [origin.split for origin in map(_export_origin, sources) if origin]


def has_tuned(env: Environment[Any]) -> bool:
    return tuned_source(env) is not None


def tuned_source(env: Environment[Any]) -> str | None:
    run = installed_run(env.name) or bundled_run(env.name)
    return _named_checkpoint(env.name) or (str(run.adapter) if run else None)


def _named_checkpoint(env: str) -> str:
    return os.environ.get(f"POLYMATH_MODEL_{env.upper()}") or os.environ.get("POLYMATH_MODEL", "")


def _find_tuned(env: Environment[Any]) -> tuple[str, str]:
    source = tuned_source(env)
    if source is None:
        raise InputError(
            f"No tuned checkpoint is bundled for {env.name}. Make one with `polymath train --env "
            f"{env.name} --install`, or name one in POLYMATH_MODEL."
        )
    named = source == _named_checkpoint(env.name)
    return source, "{source}" if named else "{base} tuned for " + env.name


def _local(source: str, label: str, precision: Precision, thinking: bool) -> "LocalPolicy":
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
