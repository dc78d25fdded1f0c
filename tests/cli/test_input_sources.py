"""File names, compression, encodings and format detection."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
from compression import zstd

import numpy as np
import pandas as pd
import pytest

from cli_support import assert_values, get_error_message, get_row_labels, read_file, write_file

FRAME = pd.DataFrame({"x": [1.5, 2.5, 4.25]})
WRITERS = {
    "csv": lambda file: FRAME.to_csv(file, index=False),
    "json": lambda file: FRAME.to_json(file, orient="records"),
    "parquet": FRAME.to_parquet,
    "arrow": FRAME.to_feather,
    "excel": lambda file: FRAME.to_excel(file, index=False),
    "npy": lambda file: np.save(file, FRAME.x),
}


def serialize_frame(file_format):
    WRITERS[file_format](buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("file_format", WRITERS)
def test_standard_input_format_is_detected(monkeypatch, file_format, compress):
    content = compress(serialize_frame(file_format))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_values("-", FRAME.x)


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_compressed_file(tmp_path, module):
    content = module.compress(serialize_frame("csv"))
    assert_values(write_file(tmp_path, content), FRAME.x)
    for corrupt_content in content[:-5], content[:10] + b"\xff" * 30:
        message = get_error_message("estimate", write_file(tmp_path, corrupt_content))
        assert "cannot decompress" in message


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize("name", ["a\\[1]", "a/[1]", "x=1/it's", "plain.gz"])
def test_file_name_has_no_special_characters(tmp_path, file_format, name):
    for directory in "a", "x=1":
        (tmp_path / directory).mkdir()
    for other_name in "a/[1]", "a/1":
        write_file(tmp_path, "x\n7\n", other_name)
    assert_values(write_file(tmp_path, serialize_frame(file_format), name), FRAME.x)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("row_count", [0, 100_000])
def test_encoding_is_detected_from_last_line(tmp_path, encoding, row_count):
    text = "label,x\n" + "abc,1.25\n" * row_count + "Süd,£5\n"
    path = write_file(tmp_path, text.encode(encoding))
    inputs = assert_values(path, [*[1.25] * row_count, 5], "--by", "label")
    assert get_row_labels(inputs)[-1] == "Süd"


def test_encoding_option_overrides_detection(tmp_path):
    path = write_file(tmp_path, "цена\n1\n".encode("cp1251"))
    assert read_file(path, "--encoding", "cp1251").column_name == "цена"
    assert "is not utf-8 text" in get_error_message("estimate", path, "--encoding", "utf8")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", "x\n1\n", "as Parquet"),
        ("a.json", "x\n1\n", "as JSON"),
        ("a.xlsx", "x\n1\n", "as a workbook"),
        ("a.npy", "x\n1\n", "as NPY"),
        ("a.pkl", pickle.dumps([1.0]), "is a pickle"),
        ("a.zip", b"PK\x03\x04 truncated", "ZIP or NPZ archive"),
        ("a.csv", b"x\n\x81\x8d\n", "pass --encoding"),
        ("a.txt", "x\n1\n".encode("utf-16-le"), "NUL bytes"),
    ],
)
def test_unreadable_file_names_the_cause(tmp_path, name, content, message):
    assert message in get_error_message("estimate", write_file(tmp_path, content, name))


def test_missing_file(tmp_path):
    assert "No such file" in get_error_message("estimate", tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("file_format", "options"),
    [
        ("parquet", ["--skip", "0"]),
        ("parquet", ["--decimal", ","]),
        ("parquet", ["--keep-totals"]),
        ("arrow", ["--encoding", "cp1251"]),
        ("npy", ["--no-header"]),
        ("json", ["--delimiter", ";"]),
        ("excel", ["--encoding", "cp1251"]),
        ("excel", ["--decimal", ","]),
        ("csv", ["--sheet", "1"]),
    ],
)
def test_inapplicable_option_is_rejected(tmp_path, file_format, options):
    path = write_file(tmp_path, serialize_frame(file_format), "table")
    with pytest.raises(ValueError, match=f"^{options[0]} (requires|applies to)"):
        read_file(path, *options)
