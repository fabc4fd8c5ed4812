"""One streamed greedy reply of the tuned `prd` agent: Polymath's sampler against `model.generate`.

Neither side has a cache from before, and both must write the same tokens.
"""

import argparse
import time
from statistics import median

import torch
import transformers
from harness import report

from polymath.core.episode import Episode
from polymath.core.loop import advance, scripted
from polymath.engine.loading import load_model
from polymath.envs import get_environment
from polymath.policies.local import LocalPolicy
from polymath.runs.home import BUNDLED


def measure(source: str, replies: int) -> dict[str, object]:
    env, model = get_environment("prd"), load_model(source)
    chat, times, tokens = model.base.chat, [], []
    tasks = [task for task in env.tasks("validation") if task.difficulty == "easy"]
    for place, task in enumerate(tasks[: replies + 1]):
        episode = Episode(env, task)
        for _ in range(place % 4):  # every turn of an episode has its share
            advance([episode], scripted(env))
        policy = LocalPolicy("tuned", model)
        began = time.perf_counter()
        (reply,) = policy.reply([episode], lambda row, text: None)
        between = time.perf_counter()
        ids = torch.tensor([chat.encode(episode.messages).ids])
        output = model.network.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            do_sample=False,
            max_new_tokens=episode.limits.tokens + 1,
            streamer=transformers.TextIteratorStreamer(chat.tokenizer, skip_prompt=True),
        )
        times.append((between - began, time.perf_counter() - between))
        tokens.append(len(reply.token_ids))
        if tuple(output[0, ids.shape[1] :].tolist()) != reply.token_ids:
            raise SystemExit(f"The two sides wrote different replies to {task.id}.")
    ours, stock = (sum(side) / replies for side in zip(*times[1:], strict=True))
    return {
        "model": model.base.name,
        "speedup": round(stock / ours, 2),
        "stock_seconds": round(stock, 3),
        "polymath_seconds": round(ours, 3),
        "median_tokens": median(tokens[1:]),
        "replies": replies,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--model", default=str(BUNDLED / "prd" / "adapter"))
    parser.add_argument("--replies", type=int, default=8)
    given = parser.parse_args()
    report(measure(given.model, given.replies), given.json)
