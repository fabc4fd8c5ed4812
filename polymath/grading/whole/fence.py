"""Take a text out of its Markdown code fence."""

import re

_FENCE = re.compile(r"(`{3,})(?:[\w+#-]*+[ \t]*+\n|json(?=\s*[\[{]))?(.*)\1|`([^`]++)`", re.DOTALL)


def unfenced(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    fenced = _FENCE.fullmatch(text) if text.endswith("`") and "`" * 20 not in text else None
    return (fenced[3] or fenced[2]).strip() if fenced else text
