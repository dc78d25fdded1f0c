"""A table in JSON or JSON Lines."""

import contextlib
import itertools
import json
import re
from typing import Any

from .array_table import ArrayTable
from .database import Database
from .options import ReadOptions
from .source import Source, decode_text

type NamedColumns = dict[str, list[Any]]

WHITESPACE = re.compile(r"\s*")


def _parse_documents(text: str) -> list[Any]:
    """Parse a sequence of JSON documents that are separated by whitespace."""
    # For JSON Lines, one call is twice as fast. A line break is invalid inside a JSON string.
    if text.startswith("{") and "}\n{" in text:
        with contextlib.suppress(ValueError):  # The loop below locates the error.
            return list(json.loads("[" + text.replace("}\n{", "},\n{") + "]"))
    decode, documents = json.JSONDecoder().raw_decode, []
    offset = 0
    while (offset := WHITESPACE.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
        document, offset = decode(text, offset)
        documents.append(document)
    return documents


def _convert_records(records: list[Any], prefix: str = "") -> NamedColumns:
    """Convert objects, arrays or scalars to columns. Nested keys are joined with "."."""
    types = set(map(type, records)) - {type(None)}
    if types == {list} and not prefix:
        columns = itertools.zip_longest(*(record or [] for record in records))
        return {str(index + 1): list(column) for index, column in enumerate(columns)}
    if types != {dict}:
        return {prefix.removesuffix(".") or "json": records}
    records = [record or {} for record in records]
    columns_by_name: NamedColumns = {}
    for key in dict.fromkeys(itertools.chain.from_iterable(records)):
        nested = _convert_records([record.get(key) for record in records], f"{prefix}{key}.")
        if duplicates := nested.keys() & columns_by_name.keys():
            raise ValueError(f"the key {min(duplicates)!r} is both nested and at the top level")
        columns_by_name |= nested
    return columns_by_name


def _convert_object(document: dict[str, Any]) -> NamedColumns:
    """Convert one object that contains records or columns, as in the orientations of pandas."""
    arrays = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= arrays.keys() and all(type(row) is list for row in arrays["data"]):
        names = list(map(str, arrays["columns"]))
        if len(set(names)) != len(names) or any(len(row) != len(names) for row in arrays["data"]):
            raise ValueError("'columns' must be unique, and as long as each row of 'data'")
        return {name: [row[index] for row in arrays["data"]] for index, name in enumerate(names)}
    record_keys = [key for key, value in arrays.items() if value and isinstance(value[0], dict)]
    if len(record_keys) > 1:
        raise ValueError(f"it has several arrays of records: {', '.join(map(repr, record_keys))}")
    if record_keys:
        return _convert_records(arrays[record_keys[0]])
    if arrays:
        # Shorter arrays are padded with missing values.
        row_count = max(map(len, arrays.values()))
        return {key: value + [None] * (row_count - len(value)) for key, value in arrays.items()}
    objects = list(document.values())
    if objects and all(key.isdigit() for key in document):  # A Series, or orient="index".
        return _convert_records(objects)
    if not objects or not all(isinstance(value, dict) for value in objects):
        return _convert_records([document])
    if len(objects) == 1 and any(isinstance(value, list | dict) for value in objects[0].values()):
        return _convert_object(objects[0])
    row_keys = dict.fromkeys(itertools.chain.from_iterable(objects))
    if not all(key.isdigit() for key in row_keys):
        raise ValueError("its nested objects can be rows or columns: save it as a list of records")
    return {name: list(map(column.get, row_keys)) for name, column in document.items()}


def read_json_table(source: Source, database: Database, options: ReadOptions) -> ArrayTable:
    text = decode_text(source, options.encoding).text
    try:
        match _parse_documents(text):
            case [dict() as document]:
                columns = _convert_object(document)
            case [list() as records] | records:
                columns = _convert_records(records)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {source.name} as JSON: {error}") from error
    if not any(columns.values()):
        raise ValueError(f"{source.name} is empty")
    return ArrayTable(source.name, list(columns), list(columns.values()), database, options)
