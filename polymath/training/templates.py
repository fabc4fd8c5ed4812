"""A chat template that writes a conversation exactly as training did, for other servers."""

import json
from dataclasses import dataclass

from jinja2 import TemplateError

from polymath.engine.chat import ChatFormat

_SYSTEM, _USER, _REPLY = "\x00system\x00", "\x00user\x00", "\x00reply\x00"


@dataclass(frozen=True)
class TrainedTemplate:
    """A model's own template may rewrite earlier turns, as Qwen3's does. Training never did."""

    before_system: str
    after_system: str
    without_system: str  # in place of those two
    after_user: str
    after_reply: str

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
        return cls(before_system, after_system, alone, after_user, after_reply)

    def jinja(self, system: str) -> str:
        """`system` is used where a request has none."""
        return (
            "{%- set system = messages[0]['content'] if messages[0]['role'] == 'system' "
            f"else {_literal(system)} %}}\n"
            "{%- if system %}"
            f"{{{{ {_literal(self.before_system)} + system + {_literal(self.after_system)} }}}}"
            f"{{% else %}}{{{{ {_literal(self.without_system)} }}}}{{% endif %}}\n"
            "{%- for message in messages %}\n"
            "{%- if message['role'] == 'user' %}"
            f"{{{{ message['content'] + {_literal(self.after_user)} }}}}\n"
            "{%- elif message['role'] == 'assistant' %}"
            f"{{{{ message['content'] + {_literal(self.after_reply)} }}}}\n"
            "{%- endif %}{% endfor %}"
        )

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
        return "\n".join([*lines, "PARAMETER temperature 0", "PARAMETER repeat_penalty 1", ""])


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _go(text: str) -> str:
    """Text that a Go template, inside a Modelfile's quotes, writes as it is."""
    if not set(text) & set('{"'):
        return text
    escaped = "\\x22".join(_literal(part)[1:-1] for part in text.split('"'))
    return f'{{{{ "{escaped}" }}}}'
