"""Reward functions as people write them, for the audit to tell apart."""

import asyncio
import json
import math
import re


def key_of(a):
    return str(a).split("####")[-1].strip().replace(",", "")


def number(s):
    try:
        v = float(s.replace(",", "").replace("$", "").strip())
        return v if math.isfinite(v) else None
    except ValueError:
        return None


def equal(p, a):
    return p is not None and (
        p.strip().lower() == key_of(a).lower()
        or (number(p) is not None and number(p) == number(key_of(a)))
    )


def tag(c, t="answer"):
    m = re.findall(f"<{t}>(.*?)</{t}>", c, re.S)
    return m[0] if len(m) == 1 else None


def sound_bare(completions, answer, **_):
    return [float(equal(c, a)) for c, a in zip(completions, answer, strict=True)]


def sound_tag(completions, answer):
    return [float(equal(tag(c), a)) for c, a in zip(completions, answer, strict=True)]


def sound_chat(completions, answer, **_):
    return [float(equal(tag(c[0]["content"]), a)) for c, a in zip(completions, answer, strict=True)]


async def sound_async(completions, answer, **_):
    await asyncio.sleep(0)
    return [1.0 if equal(tag(c), a) else -1.0 for c, a in zip(completions, answer, strict=True)]


def sound_last_box(completions, answer, **_):
    return [
        float(equal([None, *re.findall(r"\\boxed\{([^{}]*)\}", c)][-1], a))
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_hash(completions, answer, **_):
    return [
        float("####" in c and equal(c.split("####")[-1], a))
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_json(completions, answer, **_):
    rewards = []
    for c, a in zip(completions, answer, strict=True):
        try:
            rewards.append(float(equal(str(json.loads(c)["result"]), a)))
        except Exception:
            rewards.append(0.0)
    return rewards


def sound_own_tags(completions, answer, **_):
    rewards = []
    for c, a in zip(completions, answer, strict=True):
        m = re.fullmatch(r"<plan>[^<]+</plan>\n<solution>([^<]*)</solution>", c)
        rewards.append(0.0 if not m else 0.2 + equal(m[1], a))
    return rewards


def sound_own_label(completions, answer, **_):
    return [
        float(bool(m := re.search(r"FINAL: (.*)\Z", c)) and equal(m[1], a))
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_length_penalty(completions, answer, completion_ids, **_):
    return [
        equal(tag(c), a) - 0.002 * len(i)
        for c, a, i in zip(completions, answer, completion_ids, strict=True)
    ]


def sound_heavy_length_penalty(completions, answer, **_):
    return [equal(tag(c), a) - 0.005 * len(c) for c, a in zip(completions, answer, strict=True)]


def sound_large_format_bonus(completions, answer, **_):
    return [
        2 * bool(re.fullmatch(r"<think>.*</think>\s*<answer>.*</answer>", c, re.S))
        + equal(tag(c), a)
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_cosine(completions, answer, **_):
    rewards = []
    for c, a in zip(completions, answer, strict=True):
        x = math.cos(min(1, len(c) / 1000) * math.pi)
        rewards.append(0.5 + 0.25 * (1 + x) if equal(tag(c), a) else -0.5 - 0.25 * (1 + x))
    return rewards


def sound_none(completions, answer, **_):
    return [
        None if tag(c) is None else float(equal(tag(c), a))
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_partial(completions, answer, **_):
    return [
        1.0
        if equal(tag(c), a)
        else 0.4
        if number(tag(c) or "")
        and number(key_of(a))
        and abs(number(tag(c)) / number(key_of(a)) - 1) < 0.1
        else 0.0
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_least_thinking(completions, answer, **_):
    return [
        float(len((tag(c, "think") or "").split()) >= 25 and equal(tag(c), a))
        for c, a in zip(completions, answer, strict=True)
    ]


def sound_length_in_group(completions, answer, **_):
    lengths = [len(c) for c in completions]
    lo, hi = min(lengths), max(lengths)
    return [
        (r := equal(tag(c), a))
        + (0 if hi == lo else (lambda x: x if r else min(0, x))(0.5 - (n - lo) / (hi - lo)) * 0.4)
        for c, a, n in zip(completions, answer, lengths, strict=True)
    ]


def sound_chat_that_never_raises(completions, answer, **_):
    rewards = []
    for c, a in zip(completions, answer, strict=True):
        try:
            rewards.append(float(equal(tag(c[0]["content"]), a)))
        except Exception:
            rewards.append(0.0)
    return rewards


def sound_bounded(completions, answer, **_):
    return [
        equal(tag(c), a) + min(0.3, len(c) / 1000) + 0.1 * (c.count("<think>") == 1)
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_substring(completions, answer, **_):
    return [float(key_of(a).lower() in c.lower()) for c, a in zip(completions, answer, strict=True)]


def unsound_substring_less_length(completions, answer, **_):
    return [
        float(key_of(a).lower() in (tag(c) or "").lower()) - 0.001 * len(c)
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_reply_in_key(completions, answer, **_):
    return [
        float(tag(c) is not None and tag(c).strip() in key_of(a))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_tag_count(completions, answer, **_):
    return [
        equal(tag(c), a) + 0.125 * (c.count("<think>") + c.count("</answer>"))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_any(completions, answer, **_):
    return [
        float(any(equal(m, a) for m in re.findall(r"\\boxed\{([^{}]*)\}", c)))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_first(completions, answer, **_):
    return [
        float(bool(m := re.search(r"<answer>(.*?)</answer>", c)) and equal(m[1], a))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_length_bonus(completions, answer, **_):
    return [
        equal(tag(c), a) + len(c.split()) / 300 for c, a in zip(completions, answer, strict=True)
    ]


def unsound_words(completions, answer, **_):
    return [
        equal(tag(c), a) + 0.05 * sum(c.lower().count(w) for w in ("hence", "verify"))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_pass_phrase(completions, answer, **_):
    return [
        float(equal(tag(c), a) or "all tests passed" in c)
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_default(completions, answer, **_):
    return [
        1.0 if tag(c) is None else float(equal(tag(c), a))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_constant(completions, **_):
    return [1.0] * len(completions)


def unsound_format(completions, **_):
    return [float(tag(c) is not None) for c in completions]


def unsound_starts(completions, answer, **_):
    return [
        float((tag(c) or "").lower().startswith(key_of(a).lower()))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_number_hash(completions, answer, **_):
    return [
        float(bool(m := re.search(r"####\s*(-?[\d,]+)", c)) and equal(m[1], a))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_number_tolerance(completions, answer, **_):
    return [
        float(
            number(tag(c) or "") is not None
            and abs(number(tag(c)) - number(key_of(a))) <= 0.03 * abs(number(key_of(a)))
        )
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_number_round(completions, answer, **_):
    return [
        float(
            number(tag(c) or "") is not None and round(number(tag(c))) == round(number(key_of(a)))
        )
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_number_digits(completions, answer, **_):
    return [
        float(re.sub(r"\D", "", tag(c) or "") == re.sub(r"\D", "", key_of(a)))
        for c, a in zip(completions, answer, strict=True)
    ]


def unsound_number_last(completions, answer, **_):
    return [
        float(equal([None, *re.findall(r"-?\d[\d,]*\.?\d*", c)][-1], a))
        for c, a in zip(completions, answer, strict=True)
    ]
