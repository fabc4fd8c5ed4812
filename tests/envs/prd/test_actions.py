import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polymath.core.actions import NotAnAction
from polymath.core.episode import Episode
from polymath.core.task import RULES, Settings
from polymath.envs.prd import ENVIRONMENT
from polymath.envs.prd.actions import PrdAction, first_action, read_action
from polymath.envs.prd.scenarios import CHECKOUT

ASK = '{"action":"msg","to":"Fin","txt":"budget?"}'
MALFORMED = {
    "empty": ("", "one JSON object"),
    "a list": ("[1]", "one JSON object"),
    "two objects": (ASK + ASK, "one JSON object"),
    "a code fence": (f"```json\n{ASK}\n```", "one JSON object"),
    "deep nesting": ("[" * 5000, "one JSON object"),
    "deep objects": ('{"a":' * 1200, "one JSON object"),
    "single quotes": (ASK.replace('"', "'"), "one JSON object"),
    "a last comma": (ASK[:-1] + ",}", "one JSON object"),
    "a raw line break": ('{"action":"submit","txt":"a\nb"}', "one JSON object"),
    "a nested action": ('{"action":{"action":"submit"}}', "must be a string"),
    "NaN": ('{"action":"submit","txt":NaN}', "must be a string"),
    "a huge integer": ('{"action":"submit","txt":' + "9" * 4000 + "}", "must be a string"),
    "a list of targets": ('{"action":"msg","to":["Fin","UX"]}', "must be a string"),
    "a duplicate key": ('{"action":"msg","to":"Fin","to":"UX"}', "only once"),
    "conflicting keys": ('{"action":"msg","to":"Fin","target":"UX"}', "not both"),
    "no action": ('{"to":"Fin"}', "msg, draft or submit"),
    "an unknown action": ('{"action":"bribe","to":"Fin"}', "msg, draft or submit"),
    "an unknown target": ('{"action":"msg","to":"Legal"}', "Finance, Security, UX"),
    "a message to all": ('{"action":"msg","to":"all"}', "one expert"),
    "no expert named": ('{"action":"msg","txt":"budget?"}', "one expert"),
    "two experts named": ('{"action":"msg","txt":"Finance and UX?"}', "one expert"),
    "a megabyte": ("word " * 200_000, "cut off at 4096 tokens"),
}


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ({"action": "message", "target": "s", "content": "x"}, ("message_expert", "Security", "x")),
        ({"action": "MSG", "to": " fIN "}, ("message_expert", "Finance", "")),
        ({"action": "msg", "txt": "Hi ux"}, ("message_expert", "UX", "Hi ux")),
        ({"action": "msg", "txt": "Sec?"}, ("message_expert", "Security", "Sec?")),
        ({"action": "draft", "txt": "x"}, ("propose_draft", "all", "x")),
        ({"action": "draft", "to": "All", "txt": "UX"}, ("propose_draft", "all", "UX")),
        ({"action": "propose_draft", "txt": "UX: x"}, ("propose_draft", "UX", "UX: x")),
        ({"action": "submit_final", "target": None, "txt": "\ud800"}, ("submit_final", "", "?")),
    ],
)
def test_long_and_short_forms_are_read_alike(fields, action):
    assert read_action(json.dumps(fields), CHECKOUT.experts) == PrdAction(*action)


def test_a_prefix_that_fits_two_experts_is_refused():
    with pytest.raises(NotAnAction, match="one expert"):
        read_action('{"action":"msg","to":"S"}', ["Security", "Sales"])


@pytest.mark.parametrize("kind", MALFORMED)
@pytest.mark.parametrize("rules", RULES)
def test_a_malformed_reply_costs_a_half_and_the_episode_goes_on(kind, rules):
    reply, why = MALFORMED[kind]
    episode = Episode(ENVIRONMENT, CHECKOUT, Settings(rules=rules, token_limit=4096))
    result = episode.step(reply).result
    penalty = result.reward - result.components.get("tokens", 0)
    assert (round(penalty, 9), result.format_error, episode.done) == (-0.5, True, False)
    assert why in result.why


@pytest.mark.parametrize("rules", RULES)
def test_a_valid_reply_overflows_one_token_over_the_limit(rules):
    tokens = Settings().counter.count(ASK)
    for limit, overflows in ((tokens, False), (tokens - 1, True)):
        episode = Episode(ENVIRONMENT, CHECKOUT, Settings(rules=rules, token_limit=limit))
        assert episode.step(ASK).result.format_error == overflows


@pytest.mark.parametrize("text", [ASK, f'Sure {{"a":"b"}}!\n```json\n{ASK}\n```\n{{"action":"x"}}'])
def test_the_first_action_is_pulled_out_of_chatter(text):
    assert first_action(text) == ASK


def test_chatter_with_no_action_is_left_as_it_is():
    assert first_action('I {"would love to') == 'I {"would love to'


@given(st.text())
def test_the_form_builds_an_action_that_reads_back(content):
    values = {field.name: field.default for field in ENVIRONMENT.form(CHECKOUT)}
    reply = ENVIRONMENT.compose(values | {"content": content})
    assert read_action(reply, CHECKOUT.experts) == PrdAction("message_expert", "Finance", content)
