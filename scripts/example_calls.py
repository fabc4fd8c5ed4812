"""Write examples/calls.jsonl: a made-up log of a library's assistant, from model-written templates.

python scripts/example_calls.py > examples/calls.jsonl
"""

import json
import random
import string

ROWS_A_TOOL = 80
VALUES = {
    "item": [f"{shelf}-{number}" for shelf in "BCDFM" for number in range(104, 990, 37)],
    "days": [3, 5, 7, 10, 14, 21, 28],
    "people": [2, 3, 4, 5, 6, 8, 12],
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"],
    "branch": ["Harbour", "Old Town", "Northgate", "Mill Lane", "Riverside", "Eastfield"],
    "format": ["audiobook", "ebook", "paperback", "hardback"],
    "topic": [
        *("beekeeping", "volcanoes", "sourdough", "chess openings", "sailing", "jazz", "owls"),
        *("knitting", "the moon", "woodwork", "tide pools", "bicycle repair", "old maps"),
        *("calligraphy", "fungi", "glaciers", "pottery", "lighthouses", "composting", "bridges"),
    ],
}
REQUESTS = {
    "renew_loan": [
        "Please keep {item} on my card for {days} more days.",
        "Can I have {item} for another {days} days?",
        "renew {item}, {days} days",
        "I haven't finished {item}. Could you renew it?",
        "Extend my loan of {item} please",
        "I need {days} extra days with {item}",
    ],
    "find_books": [
        "Do you have anything on {topic}?",
        "I'm after the {format} edition of something about {topic}.",
        "What has the {branch} branch got on {topic}?",
        "{topic}, {format} if you can",
        "Find me one {format} on {topic} at {branch}.",
        "Show me books about {topic}",
    ],
    "book_room": [
        "Book a room for {people} on {day}.",
        "We need a study room at {branch} on {day}, there are {people} of us.",
        "Is there a room for {people} people? {day} would suit us.",
        "Reserve a room at {branch} for {day}",
        "room for {people}, {branch}, {day}",
    ],
    "opening_hours": [
        "When does {branch} open on {day}?",
        "What are the hours at {branch}?",
        "How late is the {branch} branch open on {day}?",
        "Is {branch} open on {day}?",
        "{day} opening times for {branch} please",
        "What time do you close on {day}?",
    ],
}


def blanks(template: str) -> list[str]:
    return [name for _, name, *_ in string.Formatter().parse(template) if name]


def declared(tool: str) -> dict[str, object]:
    names = dict.fromkeys(name for template in REQUESTS[tool] for name in blanks(template))
    types = {n: {"type": "integer" if type(VALUES[n][0]) is int else "string"} for n in names}
    parameters = {"type": "object", "properties": types}
    return {"type": "function", "function": {"name": tool, "parameters": parameters}}


def main() -> None:
    rng, tools, rows = random.Random(0), [*map(declared, REQUESTS)], []
    for tool, templates in REQUESTS.items():
        asked: dict[str, dict[str, object]] = {}
        while len(asked) < ROWS_A_TOOL:
            template = rng.choice(templates)
            arguments = {name: rng.choice(VALUES[name]) for name in blanks(template)}
            asked[template.format(**arguments)] = arguments
        for request, arguments in asked.items():
            function = {"name": tool, "arguments": json.dumps(arguments)}
            reply = {
                "role": "assistant",
                "tool_calls": [{"type": "function", "function": function}],
            }
            rows.append({"messages": [{"role": "user", "content": request}, reply], "tools": tools})
    rng.shuffle(rows)
    for row in rows:
        print(json.dumps(row, separators=(",", ":")))


if __name__ == "__main__":
    main()
