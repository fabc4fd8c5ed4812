from .parsing import last_line


def exact(completions, answer, **_):
    """SOUND on tasks_numbers.jsonl. It lives in a package and imports a sibling module."""
    return [float(last_line(c) == a) for c, a in zip(completions, answer, strict=True)]
