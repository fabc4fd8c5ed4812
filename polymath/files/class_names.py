"""The names of a data set's numbered classes, which `datasets` keeps apart from its rows."""

from collections.abc import Mapping, Sequence
from typing import Any


def class_names(features: Mapping[str, Any]) -> dict[str, Sequence[str]]:
    """By column, for each `ClassLabel` or list of them."""
    found = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, Mapping) and inner.get("_type") == "ClassLabel":
            found[column] = inner["names"]
    return found


def with_class_names(row: dict[str, Any], names: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    return row | {key: _named(row[key], names[key]) for key in names.keys() & row.keys()}


def _named(number: Any, names: Sequence[str]) -> Any:
    """A row whose class is withheld has -1."""
    if isinstance(number, list):
        return [_named(one, names) for one in number]
    return names[number] if number in range(len(names)) else None
