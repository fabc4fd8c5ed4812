"""One side of learning_speed.py: supervised steps by a checkout's engine, or by stock TRL."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean

BATCH, RANK, RATE = 8, 16, 1e-3

Rows = list[dict[str, list[int]]]
Steps = Iterator[tuple[float, float]]  # when each ended, and its loss


def ours(source: str, rows: Rows, checkout: Path) -> Steps:
    sys.path.insert(0, str(checkout))
    from polymath.engine import process

    process.prepare()
    process.collect_less_often()
    from polymath.engine.chat import Transcript
    from polymath.engine.loading import load_model, with_new_adapter
    from polymath.training.learner import Learner

    learner = Learner(with_new_adapter(load_model(source, precision="auto").base, RANK, 0))
    learner.set_learning_rate(RATE)
    for start in range(0, len(rows), BATCH):
        batch = [Transcript(row["ids"], row["mask"]) for row in rows[start : start + BATCH]]
        loss = learner.imitate(batch, None)
        learner.optimiser.step()
        yield time.perf_counter(), loss


def stock(source: str, rows: Rows, dtype: str) -> Steps:
    """With gradient checkpointing off, which is TRL's faster way."""
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import TrainerCallback
    from trl import SFTConfig, SFTTrainer

    steps = []

    class Clock(TrainerCallback):
        def on_log(self, *_: object, logs: dict[str, float], **__: object) -> None:
            if "loss" in logs:
                steps.append((time.perf_counter(), logs["loss"]))

    with tempfile.TemporaryDirectory() as folder:
        arguments = SFTConfig(
            folder,
            model_init_kwargs={"dtype": dtype},
            bf16=dtype == "bfloat16",
            per_device_train_batch_size=BATCH,
            train_sampling_strategy="sequential",
            num_train_epochs=1,
            learning_rate=RATE,
            lr_scheduler_type="constant",
            activation_checkpointing=False,
            completion_only_loss=True,
            use_cpu=True,
            logging_steps=1,
            save_strategy="no",
            report_to=[],
        )
        data = [{"input_ids": row["ids"], "completion_mask": row["mask"]} for row in rows]
        SFTTrainer(
            source,
            arguments,
            train_dataset=Dataset.from_list(data),
            peft_config=LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear"),
            callbacks=[Clock()],
        ).train()
    return iter(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("rows", type=Path)
    side = parser.add_mutually_exclusive_group(required=True)
    side.add_argument("--checkout", type=Path)
    side.add_argument("--stock", metavar="DTYPE")
    given = parser.parse_args()
    rows = json.loads(given.rows.read_text())
    if given.stock:
        ends, losses = zip(*stock(given.model, rows, given.stock), strict=True)
    else:
        ends, losses = zip(*ours(given.model, rows, given.checkout), strict=True)
    seconds = fmean(after - before for before, after in pairwise(ends))
    print(json.dumps({"seconds": round(seconds, 4), "loss": round(losses[-1], 3)}))
