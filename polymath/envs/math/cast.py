"""The people and objects that fill a problem's wording."""

import random

_WOMEN = (
    "Mia", "Sara", "Lily", "Emma", "Nora", "Priya", "Ana", "Zoe", "Maya", "Rosa", "Hana", "Amy",
    "Leila", "Grace", "Ivy", "Nina",
)  # fmt: skip
_MEN = (
    "Tom", "Ben", "Sam", "Leo", "Omar", "Jack", "Ravi", "Noah", "Luis", "Max", "Ken", "Ali",
    "Ivan", "Paul", "Eli", "Hugo",
)  # fmt: skip
_THINGS = (
    "apples", "marbles", "stickers", "pencils", "cards", "shells", "stamps", "buttons", "coins",
    "cookies", "crayons", "beads", "oranges", "balloons", "books", "candles", "ribbons",
    "magnets", "peaches", "erasers",
)  # fmt: skip
_BOXES = (
    ("box", "boxes"),
    ("bag", "bags"),
    ("basket", "baskets"),
    ("crate", "crates"),
    ("carton", "cartons"),
    ("tub", "tubs"),
)
_GOODS = (
    "notebook", "pen", "mug", "poster", "toy", "hat", "plant", "ticket", "puzzle", "kite",
    "towel", "comic",
)  # fmt: skip
_SNACKS = (
    "muffin", "bagel", "cupcake", "pretzel", "taco", "waffle", "donut", "roll",
)  # fmt: skip


def draw_cast(rng: random.Random) -> dict[str, str]:
    """A word for every slot. The pronouns are those of `name`."""
    name, friend = rng.sample(_WOMEN + _MEN, 2)
    she, her, hers = ("she", "her", "her") if name in _WOMEN else ("he", "him", "his")
    (box, boxes), good, snack = rng.choice(_BOXES), rng.choice(_GOODS), rng.choice(_SNACKS)
    return {
        "name": name,
        "friend": friend,
        "she": she,
        "She": she.title(),
        "her": her,
        "hers": hers,
        "Hers": hers.title(),
        "things": rng.choice(_THINGS),
        "box": box,
        "boxes": boxes,
        "good": good,
        "goods": f"{good}s",
        "snack": snack,
        "snacks": f"{snack}s",
    }
