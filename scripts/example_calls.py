"""Write examples/calls.jsonl: a made-up log of a library's assistant, from model-written templates.

python scripts/example_calls.py > examples/calls.jsonl
"""

import json
import random
import string
from itertools import permutations

ROWS_A_TOOL = 200
THINGS = [
    *("Harbour", "Orchard", "Lantern", "River", "Winter", "Salt", "Map", "Garden", "Clock", "Owl"),
    *("Ferry", "Mill", "Storm", "Letter", "Island", "Bridge", "Sunday", "Library", "Room", "Tide"),
]
TITLES = [
    "The {}'s {}",
    "A {} for the {}",
    "{} and {}",
    "After the {}",
    "No {} at the {}",
    "{} Days",
]
# What is said, where the call has another word for it.
MEANINGS = {
    **{"a week": 7, "two weeks": 14, "a fortnight": 14, "three weeks": 21, "ten days": 10},
    **{f"{days} days": days for days in (3, 5, 7, 10, 14, 21, 28)},
    **{"two": 2, "three": 3, "four": 4, "six": 6, "a dozen": 12},
    **{"Mon": "Monday", "Tues": "Tuesday", "Weds": "Wednesday", "Fri": "Friday", "Sat": "Saturday"},
    **{"audio": "audiobook", "digital": "ebook", "hardcover": "hardback"},
}
VALUES = {
    "item": [f"{shelf}-{number}" for shelf in "BCDFM" for number in range(104, 990, 37)],
    "days": [said for said in MEANINGS if said.endswith(("days", "week", "weeks", "night"))],
    "people": [2, 3, 4, 5, 6, 8, 12, "two", "three", "four", "six", "a dozen"],
    "day": [
        *("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
        *("Mon", "Tues", "Weds", "Fri", "Sat"),
    ],
    "branch": [
        *("Harbour", "Old Town", "Northgate", "Mill Lane", "Riverside", "Eastfield"),
        *("Castle Green", "West End", "Market Square", "Hillside"),
    ],
    "format": ["audiobook", "ebook", "paperback", "hardback", "audio", "digital", "hardcover"],
    "title": [form.format(a, b) for form in TITLES for a, b in permutations(THINGS, 2)],
    "topic": [
        *("beekeeping", "volcanoes", "sourdough", "chess openings", "sailing", "jazz", "owls"),
        *("knitting", "the moon", "woodwork", "tide pools", "bicycle repair", "old maps"),
        *("calligraphy", "fungi", "glaciers", "pottery", "lighthouses", "composting", "bridges"),
    ],
}
REQUESTS = {
    "renew_loan": [
        "Please keep {item} on my card for {days} more.",
        "Can I have {item} for {days} longer?",
        "renew {item}, {days}",
        "I haven't finished {item}. Could you renew it?",
        "Extend my loan of {item} please",
        "I need {days} extra with {item}",
        "I'm away until {_day}, so give me {days} more on {item}.",
    ],
    "reserve_book": [
        "Reserve {title} for me",
        "Put {title} aside at {branch}, please.",
        "hold {title} at {branch}",
        "Can I be next for the {format} edition of {title}?",
        "I want {title} in {format}, to collect from {branch}.",
        "Book {title} for me",
        "{title} please",
    ],
    "find_books": [
        "Do you have anything on {topic}?",
        "I'm after the {format} edition of something about {topic}.",
        "What has the {branch} branch got on {topic}?",
        "{topic}, {format} if you can",
        "Find me one {format} on {topic} at {branch}.",
        "Show me books about {topic}",
        "I liked {_title}. Is there more on {topic}?",
        "{topic} please",
    ],
    "book_room": [
        "Book a room for {people} on {day}.",
        "We need a study room at {branch} on {day}, there are {people} of us.",
        "Is there a room for {people} people? {day} would suit us.",
        "Reserve a room at {branch} for {day}",
        "room for {people}, {branch}, {day}",
        "Not {_day} after all: make it a room for {people} on {day}.",
    ],
    "opening_hours": [
        "When does {branch} open on {day}?",
        "What are the hours at {branch}?",
        "How late is the {branch} branch open on {day}?",
        "Is {branch} open on {day}?",
        "{day} opening times for {branch} please",
        "What time do you close on {day}?",
        "{_branch} was shut. Is {branch} open on {day}?",
    ],
}


def blanks(template: str) -> list[str]:
    """One that starts with an underscore is said, but is no argument."""
    return [name for _, name, *_ in string.Formatter().parse(template) if name]


def declared(tool: str) -> dict[str, object]:
    names = dict.fromkeys(name for template in REQUESTS[tool] for name in blanks(template))
    types = {
        name: {"type": "integer" if name in ("days", "people") else "string"}
        for name in names
        if name in VALUES
    }
    parameters = {"type": "object", "properties": types}
    return {"type": "function", "function": {"name": tool, "parameters": parameters}}


def main() -> None:
    rng, tools, rows = random.Random(0), [*map(declared, REQUESTS)], []
    for tool, templates in REQUESTS.items():
        asked: dict[str, dict[str, object]] = {}
        while len(asked) < ROWS_A_TOOL:
            template = rng.choice(templates)
            said = {name: rng.choice(VALUES[name.lstrip("_")]) for name in blanks(template)}
            asked[template.format(**said)] = {
                name: MEANINGS.get(value, value) for name, value in said.items() if name in VALUES
            }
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
