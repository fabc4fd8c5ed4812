"""Requests for a tiny model that opens and locks doors."""

SYSTEM = "You work the doors."
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("open", "lock")]


def asking(number, system=SYSTEM):
    question = f"Door {number} is to be {'shut' if number % 2 else 'free'}"
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]
