import shutil

import pytest
import torch
import transformers

from polymath.core.episode import Episode, Message
from polymath.core.task import Settings
from polymath.engine.loading import load_model
from polymath.errors import InputError
from polymath.policies.local import LocalPolicy
from tests.support.toy_env import TOY

TALK = [Message("system", ""), Message("user", "Hello.")]


@pytest.mark.parametrize("template", ["qwen3_instruct_2507_v2", "lfm2_2_5", "lfm2_2_5_v4"])
def test_a_template_that_only_mentions_thinking_does_not_make_a_thinking_model(tiny, template):
    chat = load_model(tiny("qwen3", template=template)).base.chat
    assert chat.encode(TALK, True) == chat.encode(TALK, False)
    with pytest.raises(InputError, match="not a thinking model"):
        chat.check_thinking(True)


def test_a_model_that_thinks_unasked_under_such_a_template_can_be_switched(tiny, tmp_path):
    folder = shutil.copytree(tiny("qwen3", template="lfm2_2_5_v4"), tmp_path / "thinker")
    chat = load_model(tiny("qwen3", template="lfm2_2_5_v4")).base.chat
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    for step in range(40):
        question = Message("user", f"What is {step + 10} {('plus', 'times')[step % 2]} 23?")
        lesson = chat.encode([TALK[0], question, Message("assistant", "<think>")])
        ids, own = torch.tensor([lesson.ids]), torch.tensor([lesson.mask])
        network(ids, labels=ids.masked_fill(own == 0, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    network.save_pretrained(folder)

    chat = load_model(str(folder)).base.chat
    chat.check_thinking(True)
    on, off = (chat.decode(chat.encode(TALK, thinking).ids) for thinking in (True, False))
    assert off == f"{on}<think>\n\n</think>\n\n"


def replies(model, tasks, thinking):
    episodes = [Episode(TOY, task, Settings(token_limit=12, thinking=thinking)) for task in tasks]
    return episodes, [reply.token_ids for reply in LocalPolicy("tiny", model).reply(episodes)]


def greedy(model, episodes):
    prompts = [model.base.chat.transcript(episode).ids for episode in episodes]
    return [tuple(one.ids) for one in model.sampler().sample(prompts, [13] * len(prompts))]


def test_thinking_is_sampled_and_a_task_gets_the_same_reply_in_any_batch(tiny):
    model, tasks = load_model(tiny("qwen3", template="qwen3")), TOY.tasks("test")[:3]
    episodes, together = replies(model, tasks, thinking=True)
    assert all(a != b for a, b in zip(together, greedy(model, episodes), strict=True))
    assert together == [replies(model, [task], thinking=True)[1][0] for task in tasks]


@pytest.mark.parametrize(("template", "thinking"), [("qwen3", False), (None, True)])
def test_a_model_that_is_not_thinking_stays_greedy(tiny, template, thinking):
    model = load_model(tiny("qwen3", template=template))
    episodes, said = replies(model, TOY.tasks("test")[:3], thinking)
    assert said == greedy(model, episodes)
