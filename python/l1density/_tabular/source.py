"""The bytes of a file or of standard input: decompression, format detection and decoding."""

import codecs
import importlib
import io
import re
import sys
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple
lazy import lzma
lazy from compression import zstd

from .._utils.optional_imports import import_optional
from .options import FileFormat

HEAD_SIZE = 4096
COMPRESSION_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "lzma": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst)$")
FORMAT_SIGNATURES: dict[FileFormat, bytes] = {
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0\0",
    "npy": rb"\x93NUMPY",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
UNSUPPORTED_SIGNATURES = {
    "an HDF5 file": rb"\x89HDF",
    "an SQLite database": rb"SQLite format 3\0",
    "a pickle": rb"\x80[\x02-\x05]",
    "a PDF document": rb"%PDF-",
}
# ".xls" is absent, because many programs export delimited text under that suffix.
SUFFIX_FORMATS: dict[str, FileFormat] = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".feather"], "arrow"),
    ".npy": "npy",
}
JSON_PREFIX = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*([\[{"]|-?\d[-+.\deE]*\s*,))')


class Source(NamedTuple):
    name: str  # For messages.
    suffix: str
    content: Path | bytes  # A path if the file is regular and uncompressed.

    def open_binary(self) -> BinaryIO:
        content = self.content
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)

    def read_bytes(self, size: int = -1) -> bytes:
        with self.open_binary() as file:
            return file.read(size)


class DecodedText(NamedTuple):
    text: str  # Every line ends with "\n".
    encoding: str
    path: Path | None  # A UTF-8 file that already contains `text`.


def open_source(file: str) -> Source:
    """Open the path `file`, or standard input for "-"."""
    path = Path(file)
    suffix = Path(COMPRESSION_SUFFIX.sub("", path.name.lower())).suffix
    if file == "-":
        source = Source("standard input", "", sys.stdin.buffer.read())
    else:
        source = Source(file, suffix, path.absolute() if path.is_file() else path.read_bytes())
    head = source.read_bytes(HEAD_SIZE)
    for codec, signature in COMPRESSION_SIGNATURES.items():
        if re.match(signature, head):
            module = importlib.import_module(f"compression.{codec}")
            try:
                return Source(source.name, suffix, module.decompress(source.read_bytes()))
            except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError) as e:
                raise ValueError(f"cannot decompress {source.name} as {codec}: {e}") from e
    return source


def detect_format(source: Source) -> FileFormat:
    """Identify the format by a binary signature, else by the suffix, else by a JSON prefix."""
    head = source.read_bytes(HEAD_SIZE)
    for file_format, signature in FORMAT_SIGNATURES.items():
        if re.match(signature, head):
            return file_format
    for description, signature in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise ValueError(f"{source.name} is {description}: export the table as CSV or Parquet")
    return SUFFIX_FORMATS.get(source.suffix) or ("json" if JSON_PREFIX.match(head) else "csv")


def decode_text(source: Source, encoding: str | None) -> DecodedText:
    """Decode as `encoding`, or as UTF-8, UTF-16 with a byte order mark, or Windows-1252."""
    if encoding is None:
        # chunk_size=0 disables the statistical scoring, which misreads short UTF-8 such as "£5".
        # The first encoding that decodes every byte is then selected.
        match = (
            import_optional("charset_normalizer", "cli")
            .from_bytes(
                source.read_bytes(),
                cp_isolation=["utf_8", "utf_16", "cp1252"],
                steps=1,
                chunk_size=0,
                preemptive_behaviour=False,
            )
            .best()
        )
        if match is None:
            raise ValueError(f"{source.name} is not UTF-8, UTF-16 or Windows-1252: pass --encoding")
        text, encoding = str(match), codecs.lookup(match.encoding).name
    else:
        try:
            text = source.read_bytes().decode(encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            raise ValueError(f"{source.name} is not {encoding} text: {error}") from error
    if "\0" in text:
        raise ValueError(
            f"{source.name} contains NUL bytes: it is an unsupported binary format, or needs "
            "--encoding, such as utf-16-le"
        )
    path = source.content if isinstance(source.content, Path) and encoding == "utf-8" else None
    if "\r" in text:
        text, path = text.replace("\r\n", "\n").replace("\r", "\n"), None
    return DecodedText(text if text.endswith("\n") else text + "\n", encoding, path)
