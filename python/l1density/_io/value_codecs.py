"""Codecs for containers, and for the values that occur as names and labels."""

import datetime
from collections.abc import Mapping
from typing import Any
lazy import decimal
lazy import fractions
lazy import uuid
lazy import zoneinfo

import numpy as np
lazy import pandas as pd  # type: ignore[import-untyped]

from .codecs import Codec, match_imported_type, match_type

NUMPY_SCALAR_KINDS = "biufcmM"


def _is_iso_datetime(item: Any) -> bool:
    """Return whether `item` is a datetime that round-trips through ISO 8601."""
    if type(item) is not datetime.datetime or item.fold:
        return False
    zone = item.tzinfo
    return zone is None or repr(zone) == repr(datetime.timezone(item.utcoffset()))  # type: ignore[arg-type]


def _is_iso_datetime64(item: Any) -> bool:
    return type(item) is np.datetime64 and not np.isnat(item) and _has_iso_unit(item)


def _has_iso_unit(item: np.datetime64) -> bool:
    return bool(np.datetime64(str(item)).dtype == item.dtype)


def _get_time_zone(item: Any) -> datetime.tzinfo | None:
    """Return the time zone. One from another library, such as dateutil, becomes a fixed offset."""
    zone: datetime.tzinfo | None = item.tzinfo
    if zone is None or type(zone) is datetime.timezone or _is_named_zone(zone):
        return zone
    offset = item.utcoffset()
    return zone if offset is None else datetime.timezone(offset)


def _is_named_zone(item: Any) -> bool:
    return match_imported_type("zoneinfo", "ZoneInfo")(item) and item.key is not None


def _create_zoned_codec(cls: Any) -> Codec:
    return Codec(
        2,
        match_type(cls),
        lambda item: [item.replace(tzinfo=None).isoformat(), _get_time_zone(item), item.fold],
        lambda parts: cls.fromisoformat(parts[0]).replace(tzinfo=parts[1], fold=parts[2]),
    )


def _create_timestamp(parts: list[Any]) -> Any:
    utc_time, zone = parts
    timestamp = pd.Timestamp(utc_time)
    return timestamp if zone is None else timestamp.tz_localize("UTC").tz_convert(zone)


def _create_numpy_scalar(parts: list[Any]) -> Any:
    dtype, data = np.dtype(parts[0]), bytes.fromhex(parts[1])
    if dtype.kind not in NUMPY_SCALAR_KINDS:
        raise ValueError(f"a NumPy scalar must be a number or a time, but has dtype {dtype}")
    [scalar] = np.frombuffer(data, dtype)
    return scalar


def _is_pandas_index(item: Any) -> bool:
    return any(
        base.__name__ == "Index" and base.__module__.startswith("pandas")
        for base in type(item).__mro__
    )


def _get_index_parts(index: Any) -> dict[str, Any]:
    parts = {"names": list(index.names), "is_multi": isinstance(index, pd.MultiIndex)}
    if isinstance(index, pd.RangeIndex):
        return parts | {"labels": range(index.start, index.stop, index.step)}
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        # A custom frequency, such as one with holidays, has no complete text form.
        is_complete = index.freq == pd.tseries.frequencies.to_offset(index.freqstr)
        parts["frequency"] = index.freqstr if is_complete else None
    if isinstance(index, pd.CategoricalIndex):
        parts |= {"categories": index.categories, "is_ordered": index.ordered}
    return parts | {"labels": list(index)}


def _create_index(parts: dict[str, Any]) -> Any:
    labels, names = parts["labels"], parts["names"]
    if parts["is_multi"]:
        return pd.MultiIndex.from_tuples(labels, names=names)
    if "categories" in parts:
        labels = pd.Categorical(labels, parts["categories"], parts["is_ordered"])
    # Type inference would round integers to floats if any label is missing or fractional.
    label_types = set(map(type, labels)) if isinstance(labels, list) else set()
    dtype = object if int in label_types and len(label_types) > 1 else None
    index = pd.Index(labels, dtype=dtype, name=names[0], tupleize_cols=False)
    if parts.get("frequency"):
        index.freq = parts["frequency"]
    return index


def _get_mapping_parts(mapping: Mapping[Any, Any]) -> list[Any]:
    return [list(mapping), list(mapping.values())]


VALUE_CODECS = {
    "tuple": Codec(1, match_type(tuple), list, tuple),
    "list": Codec(1, match_type(list), list, list),
    "range": Codec(
        1, match_type(range), lambda item: [item.start, item.stop, item.step], lambda p: range(*p)
    ),
    "frozendict": Codec(
        2,
        match_type(frozendict),
        _get_mapping_parts,
        lambda parts: frozendict(zip(*parts, strict=True)),
    ),
    "mapping": Codec(
        1,
        lambda item: isinstance(item, Mapping) and not hasattr(item, "tocsr"),  # Not a dok_array.
        _get_mapping_parts,
        lambda parts: dict(zip(*parts, strict=True)),
    ),
    "frozenset": Codec(2, match_type(frozenset), list, frozenset),
    # For the strings and integers that JSON does not preserve.
    "string": Codec(
        2,
        match_type(str),
        lambda item: [item.encode(errors="surrogatepass")],
        lambda parts: bytes.decode(parts[0], errors="surrogatepass"),
    ),
    "integer": Codec(2, match_type(int), lambda item: [hex(item)], lambda p: int(p[0], 16)),
    "bytes": Codec(2, match_type(bytes), lambda item: [item.hex()], lambda p: bytes.fromhex(*p)),
    "complex": Codec(2, match_type(complex), lambda z: [z.real, z.imag], lambda p: complex(*p)),
    "decimal": Codec(
        2,
        match_imported_type("decimal", "Decimal"),
        lambda item: [str(item)],
        lambda parts: decimal.Decimal(*parts),
    ),
    "fraction": Codec(
        2,
        match_imported_type("fractions", "Fraction"),
        lambda item: [item.numerator, item.denominator],
        lambda parts: fractions.Fraction(*parts),
    ),
    "uuid": Codec(
        2, match_imported_type("uuid", "UUID"), lambda item: [item.hex], lambda p: uuid.UUID(*p)
    ),
    "date": Codec(
        1,
        match_type(datetime.date),
        lambda item: [item.isoformat()],
        lambda parts: datetime.date.fromisoformat(*parts),
    ),
    "datetime": Codec(
        1,
        _is_iso_datetime,
        lambda item: [item.isoformat()],
        lambda parts: datetime.datetime.fromisoformat(*parts),
    ),
    "zoned_datetime": _create_zoned_codec(datetime.datetime),
    "time": _create_zoned_codec(datetime.time),
    "timedelta": Codec(
        2,
        match_type(datetime.timedelta),
        lambda item: [item.days, item.seconds, item.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "timezone": Codec(
        2,
        match_type(datetime.timezone),
        lambda item: list(item.__getinitargs__()),
        lambda parts: datetime.timezone(*parts),
    ),
    "zoneinfo": Codec(2, _is_named_zone, lambda item: [item.key], lambda p: zoneinfo.ZoneInfo(*p)),
    "datetime64": Codec(1, _is_iso_datetime64, lambda t: [str(t)], lambda p: np.datetime64(*p)),
    "numpy_scalar": Codec(
        2,
        lambda item: isinstance(item, np.generic) and item.dtype.kind in NUMPY_SCALAR_KINDS,
        lambda item: [item.dtype.str, item.tobytes().hex()],
        _create_numpy_scalar,
    ),
    "numpy_string": Codec(2, match_type(np.str_), lambda s: ["".join(s)], lambda p: np.str_(*p)),
    "numpy_bytes": Codec(
        2, match_type(np.bytes_), lambda item: [bytes(item)], lambda p: np.bytes_(*p)
    ),
    "pandas_na": Codec(
        2, match_imported_type("pandas.api.typing", "NAType"), lambda _: [], lambda _: pd.NA
    ),
    "pandas_nat": Codec(
        2, match_imported_type("pandas.api.typing", "NaTType"), lambda _: [], lambda _: pd.NaT
    ),
    "pandas_timestamp": Codec(
        2,
        match_imported_type("pandas", "Timestamp"),
        lambda item: [item.asm8, _get_time_zone(item)],
        _create_timestamp,
    ),
    "pandas_timedelta": Codec(
        2,
        match_imported_type("pandas", "Timedelta"),
        lambda item: [item.asm8],
        lambda parts: pd.Timedelta(*parts),
    ),
    "pandas_period": Codec(
        2,
        match_imported_type("pandas", "Period"),
        lambda item: [item.ordinal, item.freqstr],
        lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    ),
    "pandas_interval": Codec(
        2,
        match_imported_type("pandas", "Interval"),
        lambda item: [item.left, item.right, item.closed],
        lambda parts: pd.Interval(*parts),
    ),
    "pandas_index": Codec(2, _is_pandas_index, _get_index_parts, _create_index),
    "pandas_series": Codec(
        2,
        match_imported_type("pandas", "Series"),
        lambda item: [item.to_numpy(), item.index, item.name],
        lambda parts: pd.Series(parts[0], parts[1], name=parts[2]),
    ),
}
