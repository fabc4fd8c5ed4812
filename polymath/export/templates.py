"""A chat template that writes a conversation exactly as training did, for other servers."""

import json
from dataclasses import dataclass

from jinja2 import TemplateError

from polymath.core.tools import HOW_TO_CALL
from polymath.engine.chat import THINKING_TEMPERATURE, ChatFormat
from polymath.results.options import HEADING

_SYSTEM, _USER, _REPLY = "\x00system\x00", "\x00user\x00", "\x00reply\x00"


# A model that has learned a file's options is not shown them, whoever sends them.
_SYSTEM_PROMPT = """\
{%- set asked = messages[0]['content'].split(heading)[0]
    if messages[0]['role'] in ['system', 'developer'] else default_system %}
{%- set system = default_system if shows_system else asked %}
{%- if system %}{{ before_system + system + after_system }}
{%- else %}{{ without_system }}{% endif %}
"""
# llama-server learns from the template how thinking is marked, and then keeps it out of the reply.
_THOUGHT = """\
{%- macro thought(message) %}{% if message['reasoning_content'] %}
{{- '<think>\\n' + message['reasoning_content'] + '\\n</think>\\n\\n' }}
{%- endif %}{% endmacro %}
"""
_NO_THOUGHT = "{%- macro thought(message) %}{% endmacro %}\n"
_TURNS = """\
{%- for message in messages %}
{%- if message['role'] == 'user' %}{{ message['content'] + after_user }}
{%- elif message['role'] == 'assistant' %}{{ thought(message) + message['content'] + after_reply }}
{%- endif %}{% endfor %}"""
# The same text as `files.prompts` and `files.chat_rows` make of a row.
# llama-server tries a template out with a list of tools that holds a null.
_ONE_QUESTION = """\
{%- macro compact(value) %}{{ value | tojson(ensure_ascii=false, separators=[',', ':']) }}
{%- endmacro %}
{%- macro said(message) %}
{%- set calls = message['tool_calls'] or [] %}
{%- set text = (message['content'] or '') | trim %}
{{- text }}{{ ' ' if text and calls else '' }}{{ '[' if calls | length > 1 else '' }}
{%- for call in calls %}
{%- set arguments = call['function']['arguments'] %}
{{- '{"name":' + compact(call['function']['name']) + ',"arguments":' }}
{{- arguments if arguments is string else compact(arguments) }}{{ '}' if loop.last else '},' }}
{%- endfor %}{{ ']' if calls | length > 1 else '' }}
{%- endmacro %}
{%- if shows_system and asked != default_system %}{{ (asked | trim) + '\\n\\n' }}{% endif %}
{%- if shows_tools and tools and tools[0] %}{{ how_to_call + '[' }}
{%- for tool in tools %}{{ '{"name":' + compact(tool['function']['name']) }}
{%- for key in ['description', 'parameters'] if tool['function'][key] %}
{{- ',"' + key + '":' + compact(tool['function'][key]) }}
{%- endfor %}{{ '}]\\n\\n' if loop.last else '},' }}
{%- endfor %}{% endif %}
{%- for message in messages if message['role'] not in ['system', 'developer'] %}
{%- if not loop.first %}{{ '\\n\\n' if loop.last else '\\n' }}{% endif %}
{%- if not (loop.last and message['role'] == 'user') %}{{ (message['role'] | title) + ': ' }}
{%- endif %}{{ thought(message) + said(message) }}
{%- endfor %}{{ after_user }}"""


@dataclass(frozen=True)
class Layout:
    """What stood above each question, where a run's rows were chats."""

    shows_tools: bool
    shows_system: bool


@dataclass(frozen=True)
class TrainedTemplate:
    """A model's own template may rewrite earlier turns, as Qwen3's does. Training never did."""

    before_system: str
    after_system: str
    without_system: str  # in place of those two
    after_user: str
    after_reply: str
    thinking: bool

    @classmethod
    def of(cls, chat: ChatFormat, thinking: bool) -> "TrainedTemplate":
        alone, _, after_user = chat.render([("user", _USER)], thinking).partition(_USER)
        try:
            opening = chat.render([("system", _SYSTEM), ("user", _USER)], thinking)
        except TemplateError:  # it has no system role
            opening = f"{alone}{_SYSTEM}\n\n"
        before_system, _, after_system = opening.partition(_USER)[0].partition(_SYSTEM)
        later = chat.render([("user", "?"), ("assistant", _REPLY), ("user", _USER)], thinking)
        after_reply = later.partition(_REPLY)[2].partition(_USER)[0]
        return cls(before_system, after_system, alone, after_user, after_reply, thinking)

    def jinja(self, system: str, layout: Layout | None = None) -> str:
        """`system` is used where a request has none. With a `layout`, a chat is one question."""
        values = {
            **{name: _literal(text) for name, text in vars(self).items() if isinstance(text, str)},
            "default_system": _literal(system),
            "heading": _literal(HEADING),
            "how_to_call": _literal(HOW_TO_CALL),
            "shows_tools": json.dumps(bool(layout and layout.shows_tools)),
            "shows_system": json.dumps(bool(layout and layout.shows_system)),
        }
        settings = "".join(f"{{%- set {name} = {value} %}}\n" for name, value in values.items())
        thought = _THOUGHT if self.thinking else _NO_THOUGHT
        return settings + thought + _SYSTEM_PROMPT + (_ONE_QUESTION if layout else _TURNS)

    def modelfile(self, gguf: str, system: str, stops: list[str]) -> str:
        """For Ollama, whose templates are Go's."""
        # A Modelfile has no escapes, so a prompt that would end its quotes goes in the template.
        fits = '""' not in f'"{system}'
        default = self.without_system
        if system and not fits:
            default = self.before_system + system + self.after_system
        template = (
            f"{{{{ if .System }}}}{_go(self.before_system)}{{{{ .System }}}}"
            f"{_go(self.after_system)}{{{{ else }}}}{_go(default)}{{{{ end }}}}"
            "{{ range .Messages }}"
            f'{{{{ if eq .Role "user" }}}}{{{{ .Content }}}}{_go(self.after_user)}'
            f'{{{{ else if eq .Role "assistant" }}}}{{{{ .Content }}}}{_go(self.after_reply)}'
            "{{ end }}{{ end }}"
        )
        lines = [f"FROM ./{gguf}", f'TEMPLATE """{template}"""']
        lines += [f'SYSTEM """{system}"""'] if system and fits else []
        lines += [f'PARAMETER stop "{stop}"' for stop in stops]
        if self.thinking:
            lines.append(f"PARAMETER temperature {THINKING_TEMPERATURE}")
        else:  # Ollama's /v1 puts a temperature of 1 in place of this one, but keeps the top_k
            lines += ["PARAMETER temperature 0", "PARAMETER top_k 1"]
        return "\n".join([*lines, "PARAMETER repeat_penalty 1", ""])


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _go(text: str) -> str:
    """Text that a Go template, inside a Modelfile's quotes, writes as it is."""
    if not set(text) & set('{"'):
        return text
    escaped = "\\x22".join(_literal(part)[1:-1] for part in text.split('"'))
    return f'{{{{ "{escaped}" }}}}'
