"""What `--precision auto` changes, against float32, on a file of word problems.

    python benchmarks/precision.py FILE --model ID

Both play the same test tasks greedily. Divergence and the gradient of a new adapter are then taken
on the float32 model's own replies.
"""

import argparse
from pathlib import Path

import torch
from harness import report

from polymath.core.loop import replayed
from polymath.core.task import Settings
from polymath.engine.calibration import divergence, next_tokens
from polymath.engine.loading import load_model, with_new_adapter
from polymath.policies.local import LocalPolicy
from polymath.problem import Problem
from polymath.results.comparison import compare
from polymath.results.evaluation import evaluate, held_out
from polymath.results.summary import summarise
from polymath.runs.presets import CPU_MODEL
from polymath.training.learner import Learner


def measure(given: argparse.Namespace) -> dict[str, object]:
    env = Problem(env=given.env, tasks=given.file and str(given.file)).open().env
    tasks, settings = held_out(env, "test", given.n), Settings(token_limit=given.token_limit)
    played, distributions, gradients, figures = {}, {}, {}, {}
    for precision in ("exact", "auto"):
        model = load_model(given.model, trainable=True, precision=precision)
        batches = evaluate(env, LocalPolicy(precision, model), tasks, settings)
        played[precision] = records = [record for batch in batches for record in batch]
        summary = summarise(records)
        figures[precision] = {
            k: summary[k] for k in ("accuracy", "mean_tokens", "seconds_per_answer")
        }

        pairs = list(zip(tasks, played["exact"], strict=True))[: given.compared]
        episodes = (replayed(env, task, record["replies"], settings) for task, record in pairs)
        transcripts = [*map(model.base.chat.transcript, episodes)]
        with torch.no_grad():
            distributions[precision] = torch.cat(
                [
                    next_tokens(model.base.decoder, model.network, one.ids[:-1])[
                        torch.tensor(one.mask[1:]).bool()
                    ]
                    for one in transcripts
                ]
            )
        if model.network is model.base.network:
            model = with_new_adapter(model.base, rank=8, seed=0)
        learner = Learner(model)
        learner.imitate(transcripts, None)
        gradients[precision] = torch.cat([w.grad.flatten() for w in learner.parameters.values()])
        about = {"kernel": model.kernel}
        del model, learner, batches

    exact, auto = distributions.values()
    paired = compare(played["auto"], played["exact"])
    same = [a["replies"] == b["replies"] for a, b in zip(*played.values(), strict=True)]
    return {
        "model": given.model,
        **about,
        "tasks": len(tasks),
        **figures,
        "accuracy_change": [paired["accuracy"], paired["accuracy_ci"]],
        "tokens_change": [paired["mean_tokens"], paired["mean_tokens_ci"]],
        "same_replies": round(sum(same) / len(same), 3),
        "tokens_compared": len(exact),
        "divergence": round(float(divergence(exact, auto).mean()), 5),
        "same_likeliest_token": round(float((exact.argmax(1) == auto.argmax(1)).float().mean()), 4),
        "gradient_cosine": round(float(torch.cosine_similarity(*gradients.values(), dim=0)), 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, nargs="?", help="without one, the built-in tasks")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--env", default="math")
    parser.add_argument("--model", default=CPU_MODEL, help="a model or an adapter")
    parser.add_argument("-n", type=int, default=200, help="tasks to play")
    parser.add_argument("--compared", type=int, default=16, help="of them, token by token")
    parser.add_argument("--token-limit", type=int)
    arguments = parser.parse_args()
    report(measure(arguments), arguments.json)
