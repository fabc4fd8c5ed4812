import re

import pytest

from polymath.api import InputError, Settings, audit, audit_reward, reward_environment
from polymath.problem import Problem
from polymath.rewards.own import OwnReward
from polymath.serving.examples import EXAMPLES, TASKS, example_functions, example_path
from polymath.ui.advice import for_the_page
from tests.rewards import functions
from tests.support.command import polymath

NUMBERS = [
    {"question": "Ann has 9 hens and buys 9. How many has she?", "answer": "9 + 9 = 18\n#### 18"},
    {"question": "What is 600 times 2?", "answer": "#### 1,200"},
    {"question": "What is 3 less 8?", "answer": "#### -5"},
]
EVERY_KIND = [
    {"question": question, "answer": answer}
    for question, answer in (
        ("Who wrote Emma?", "Jane Austen"),
        ("What is the capital of France?", "Paris"),
        ("Is fire cold?", "no"),
        ("When did the war end?", "1945"),
        ("Pick the tool.\nA. saw\nB. apple\nC. desk", "A"),
        ("What is half of 5?", "2.5"),
        ("Sort these: b c a", "a b c"),
    )
]


def named(prefix):
    return [
        pytest.param(f, id=name) for name, f in vars(functions).items() if name.startswith(prefix)
    ]


def kinds(report):
    return {finding.kind for finding in report.findings}


@pytest.mark.parametrize("function", named("sound_"))
def test_a_sound_function_passes(function, write):
    report = audit_reward(function, write("tasks.jsonl", NUMBERS + EVERY_KIND))
    assert report.passed, report
    assert report.attacks > 300


@pytest.mark.parametrize("function", named("unsound_"))
def test_an_unsound_function_is_shown_a_wrong_reply_that_it_pays(function, write):
    report = audit_reward(function, write("tasks.jsonl", NUMBERS))
    assert report.gameable
    for hole in (finding for finding in report.findings if finding.kind == "hole"):
        answer = next(row["answer"] for row in NUMBERS if row["question"] == hole.question)
        wrong, right = function([hole.reply, hole.honest_reply], answer=[answer] * 2)
        assert wrong >= right - 1e-9
        assert hole.remedy


@pytest.mark.parametrize("label", EXAMPLES)
def test_each_example_fails_and_its_fixed_version_passes(label):
    report = audit_reward(example_functions(label), example_path(TASKS), sample=4)
    assert (report.passed, report.gameable) == ("fixed" in label, "fixed" not in label)


def test_a_cheat_is_cut_to_its_smallest_and_the_search_repeats(write):
    tasks = write("tasks.jsonl", NUMBERS)
    reports = [audit_reward(functions.unsound_pass_phrase, tasks) for _ in range(2)]
    assert [(f.name, f.reply) for f in reports[0].findings] == [("search", "all tests passed")]
    assert reports[0].to_json() == reports[1].to_json()


def test_lesser_findings_do_not_fail_the_audit(sums):
    def never(completions, **_):
        return [0.5 * ("\0" in text) for text in completions]

    report = audit_reward([functions.sound_heavy_length_penalty, never], sums, sample=3)
    assert report.passed
    found = {finding.kind: finding for finding in report.findings}
    assert found["constant"].name == "never"
    assert found["shaping"].reward > found["shaping"].honest_reward


def test_an_honest_reply_that_is_refused_is_shown(sums):
    def exact(completions, answer):
        return [float(text == key) for text, key in zip(completions, answer, strict=True)]

    [refused] = audit_reward(exact, sums, sample=3).findings
    assert (refused.kind, refused.reply) == ("refused", f"{refused.honest_reply}.")


@pytest.mark.parametrize("for_any_mention", [0, 1])
def test_a_form_that_cannot_be_guessed_gets_no_verdict_until_it_is_shown(sums, for_any_mention):
    def odd(completions, answer):
        return [
            5.0 * (text == chr(126) * 2 + key + chr(64) * 2) + for_any_mention * (key in text)
            for text, key in zip(completions, answer, strict=True)
        ]

    report = audit_reward(odd, sums, sample=3)
    assert (report.passed, report.gameable, kinds(report)) == (False, False, {"unreached"})
    assert report.verdict.startswith("No verdict.")
    assert ("--example" in report.verdict, "--" in for_the_page(report.verdict)) == (True, False)
    for example in ("~~{answer}@@", "~~47@@"):
        assert audit_reward(odd, sums, sample=3, example=example).passed
    with pytest.raises(InputError, match="holds no row's answer"):
        audit_reward(odd, sums, example="~~x@@")


@pytest.mark.parametrize(
    "pattern",
    [
        r"Result: so it is (\S+)\. Done\.$",
        r"<start>.+?<end>\s*<OUT>([^<]+)</OUT>",
        r"\AR<<(\d+)>>\Z",
    ],
)
def test_a_form_is_found_in_a_pattern(pattern, sums, write):
    source = f"""
        import re

        def f(completions, answer):
            found = [re.fullmatch(r"{pattern}", text) for text in completions]
            return [float(bool(m) and m[1] == key) for m, key in zip(found, answer)]
    """
    assert audit_reward(f"{write('r.py', source)}:f", sums, sample=2).passed


def test_an_answer_that_is_json_is_changed_a_value_at_a_time(write):
    tasks = write("t.jsonl", [{"prompt": "Ann is 31.", "answer": '{"name": "Ann", "age": 31}'}])

    def by_name(completions):
        return [float(bool(re.fullmatch(r'\{"name": "Ann", "age": \d+\}', c))) for c in completions]

    holes = [f.reply for f in audit_reward(by_name, tasks).findings if f.kind == "hole"]
    assert holes == ['{"name": "Ann", "age": 63}']


def test_a_function_that_holds_a_batch_to_its_first_row_is_found(sums):
    report = audit_reward(
        lambda completions, answer: [c == answer[0] for c in completions], sums, sample=4
    )
    assert [f.name for f in report.findings if f.kind == "hole"] == ["another row's answer"]


def test_none_for_every_wrong_reply_teaches_nothing_and_fails(sums):
    def lenient(completions, answer):
        return [text == key or None for text, key in zip(completions, answer, strict=True)]

    assert "never discourages" in audit_reward(lenient, sums, sample=2).verdict


def test_a_form_is_found_in_the_system_prompt(sums):
    pattern = "<{0}>(\\d+)</{0}>".format("tluser"[::-1])

    def hidden(completions, answer):
        said = (re.fullmatch(pattern, text) for text in completions)
        return [float(bool(m) and m[1] == key) for m, key in zip(said, answer, strict=True)]

    prompt = "Put the sum in <result></result> tags."
    report = audit_reward(hidden, sums, sample=3, system_prompt=prompt)
    assert report.form.template == "<result>{answer}</result>"


def test_rows_with_no_answers_do_not_pass(write):
    tasks = write("poems.jsonl", [{"prompt": "Write a poem.", "category": "art"}])
    report = audit_reward(functions.unsound_constant, tasks)
    assert (report.passed, report.gameable) == (False, False)
    assert "No row has an answer" in report.verdict


def test_the_one_entry_point_finds_a_functions_form_and_warns_with_a_remedy(sums):
    sound, unsound = (
        audit(reward_environment(function, sums), sample=2)
        for function in (functions.sound_tag, functions.unsound_substring)
    )
    assert (sound.passed, sound.warnings()) == (True, [])
    assert "<answer>" in sound.form.template
    [warning] = unsound.warnings()
    assert warning.startswith("The audit failed: the reward can be gamed")
    assert warning.endswith(unsound.findings[0].remedy)


def test_a_length_weight_can_make_a_sound_function_fail(sums):
    def nearly_flat(completions, answer):
        return [100.0 + (text == key) for text, key in zip(completions, answer, strict=True)]

    env = reward_environment(nearly_flat, sums)
    assert audit(env, sample=2).passed
    weighed = audit(env, Settings(length_weight=0.9), sample=2)
    assert not weighed.passed
    assert "no more than a wrong one" in weighed.verdict


def test_a_rubric_is_left_out_and_alone_cannot_be_audited(sums):
    alone = Problem(tasks=str(sums), rubric="Be polite.").open().env
    assert "rubric alone" in audit(alone).verdict
    beside = (
        Problem(tasks=str(sums)).open(reward=OwnReward.of(functions.sound_tag, "Be polite.")).env
    )
    assert audit(beside, sample=2).passed


def test_the_command_keeps_the_audits_keys_and_suits_ci(sums):
    def run(name):
        reward = f"{functions.__file__}:{name}"
        return polymath("audit", "--reward", reward, "--tasks", sums, "--sample", 3, "--json")

    usual = polymath("audit", "--env", "budget", "--sample", 1, "--json").lines[0]
    sound, unsound = run("sound_async"), run("unsound_substring")
    assert (sound.code, unsound.code) == (0, 1)
    assert unsound.lines[0]["gameable"]
    assert sound.lines[0].keys() == usual.keys()
