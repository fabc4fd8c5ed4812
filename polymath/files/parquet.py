"""A Parquet file's rows, within the limits that a text file has."""

import json
import math
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

import pyarrow
import pyarrow.parquet

from polymath.errors import InputError, first_line
from polymath.files.class_names import class_names, with_class_names
from polymath.files.record import MAX_ROWS, Row, too_many_rows
from polymath.files.text import MAX_UNPACKED_BYTES, too_large_unpacked

_BATCH = 4096


def parquet_rows(data: bytes, source: str) -> Iterator[Row]:
    try:
        yield from _rows(pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)), source)
    except (
        pyarrow.ArrowException,
        OSError,
        UnicodeDecodeError,
        json.JSONDecodeError,
        OverflowError,
    ) as error:
        raise InputError(
            f"{source} cannot be read as Parquet ({first_line(error)}). Save it again."
        ) from error


def _rows(file: Any, source: str) -> Iterator[Row]:
    about = file.metadata
    if about.num_rows > MAX_ROWS:
        raise too_many_rows(source)
    stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    if stored > MAX_UNPACKED_BYTES:
        raise too_large_unpacked(source)
    # One stored value may stand for every row, so a batch could be that many times the file.
    batch_size = min(_BATCH, 2 * MAX_UNPACKED_BYTES // max(1, stored))
    unpacked = number = 0
    saved = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    names = class_names(saved.get("info", {}).get("features", {}))
    for batch in file.iter_batches(batch_size, use_threads=False):
        if (unpacked := unpacked + batch.nbytes) > MAX_UNPACKED_BYTES:
            raise too_large_unpacked(source)
        keys = batch.schema.names
        for values in zip(*map(_values, batch.columns), strict=True):
            number += 1
            yield Row(
                source, number, with_class_names(dict(zip(keys, values, strict=True)), names), "row"
            )


def _values(column: Any) -> list[Any]:
    if pyarrow.types.is_float32(column.type):  # widened as it stands, 0.1 is 0.10000000149
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    try:
        return [*map(_plain, column.to_pylist())]
    except (OverflowError, ValueError):  # a time that Python cannot hold
        return [*map(_plain, column.cast(pyarrow.string()).to_pylist())]


def _plain(value: Any) -> Any:
    """As JSON would hold it."""
    if value is None or isinstance(value, str | int | dict):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, list):
        return [*map(_plain, value)]
    if isinstance(value, datetime) and value.time() == time():  # pandas keeps dates this way
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
