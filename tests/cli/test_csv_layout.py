"""Delimiters, headers, comments and quotes in delimited text."""

import re

import numpy as np
import pandas as pd
import pytest

from cli_support import (
    ERUPTIONS,
    FAITHFUL_PATH,
    FAITHFUL_TEXT,
    assert_values,
    get_row_labels,
    read_file,
    write_file,
)

TEXT = FAITHFUL_TEXT
HEADER, BODY = TEXT.split("\n", 1)
VARIANTS = {
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "runs of tabs": HEADER.replace(",", "\t") + "\n" + BODY.replace(",", "\t\t"),
    "pipes": TEXT.replace(",", "|"),
    "spaces": TEXT.replace(",", " "),
    "padded commas": TEXT.replace(",", " , "),
    "aligned with index": pd.read_csv(FAITHFUL_PATH).to_string(),
    "aligned with footnote": TEXT.replace(",", "   ") + "Source: the park service\n",
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 99),
    "no final newline": TEXT.rstrip(),
    "quoted name": TEXT.replace("eruptions", '"Eruptions"'),
    "blank lines": TEXT.replace("\n", "\n \n", 3) + "\n,\n,\n",
    "title": f"Eruptions,\n,\n{TEXT}",
    "metadata": f"# Exported: 2025-10-11\nSource,the park\n\n{TEXT}",
    "numeric metadata": f"Year,1990\nRows,272\nVersion,3\n{TEXT}",
    "two headers": f"Minutes,Minutes\n{TEXT}",
    "units": f"{HEADER}\nmin,min\n{BODY}",
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "decimal commas": "Report, final, v2\n" + TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', TEXT),
    "one column of decimal commas": re.sub(",.*", "", TEXT).replace(".", ","),
    "trailing delimiters": TEXT.replace("\n", ",\n"),
    "trailing delimiters in data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "footnote": f"{TEXT}\nSource: the park\n",
    "footnote with commas": f"{TEXT}Source: Azzalini, Bowman, 1990, table 2\n",
    "footnote with one comma": f"{TEXT}Note: rounded, in minutes\n",
    "line break in a cell": TEXT.replace(",79\n", ',"7\n9"\n'),
    "commented header": f"# Old Faithful, Wyoming, 1990\n# {TEXT}",
    "commented header without space": f"#{TEXT}",
    "Stan": "# model = a\n" * 300 + f"{HEADER}\n# 0.5, 0.2\n# it's \"a\n{BODY}# \n#  Time: 1 s\n",
    "comments in aligned text": TEXT.replace(",", " ").replace(" 79\n", " 79 # a b\n#c\n"),
    "commented-out row": TEXT.replace(",79\n", ",79\n#9.5,1\n"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_original_values(tmp_path, variant):
    assert_values(write_file(tmp_path, VARIANTS[variant]), ERUPTIONS, "--column", "eruptions")


@pytest.mark.parametrize(
    ("content", "expected", "options"),
    [
        ("x\n1\n\nNA\n2\n\n\n", [1, np.nan, np.nan, 2], []),
        ("x\n\nNA\n1\n", [np.nan, np.nan, 1], []),
        ("Title\n\nx\n1\n2\n", [1, 2], []),
        (",0\n0,1.5\n1,2.5\n", [1.5, 2.5], ["--column", "0"]),
        (",x\n0,1.5\n1,2.5\n", [1.5, 2.5], []),
        ("day,x,who\n2024-01-31,5,me\n", [5], []),
        ("kg, net\n0,99\n1,5\n", [0.99, 1.5], ["--decimal", ","]),
        ("x,who\nkg,\n1,a\n2,b\n", [1, 2], []),
        ("x\n1\n2\nSource: the park, 1990\n", [1, 2], []),
        ("p,49.5\nq,3\n", [49.5, 3], []),
        ("1.5\n2\n", [1.5, 2], []),
        ("\ufeff1.5\n2\n", [1.5, 2], []),
        ("12\n7\n33\n", [12, 7, 33], []),
        ("2,1.5\n3,2.5\n", [1.5, 2.5], ["--column", "2"]),
        ("1 2\n3 4\n", [2, 4], ["--no-header", "--column", "2"]),
        ("a\nb\nx\n1\n", [1], ["--skip", "2"]),
        ("age height\n20 150\n21 151\n", [150, 151], ["--column", "height"]),
        ("unit price\n1 200\n2 500\n", [1200, 2500], ["--column", "unit price"]),
        ("price\n1 200 000\n2 500 000\n", [1.2e6, 2.5e6], []),
        (" i     x\n 1  1.37\n10 13.70\n", [1.37, 13.7], ["--column", "x", "--delimiter", " "]),
        ("time x\n2024-01-31 10:00 1.5\n2024-01-31 11:00 2\n", [1.5, 2], []),
        ('"x" "who"\n"1" 1.5 "a b"\n"3" 2 "c"\n', [1.5, 2], []),
        ("x\n1 853\n2 680\n3 327\n4 747\n5 471\n", [853, 680, 327, 747, 471], []),
        ("x\n2 853\n7 680\n", [853, 680], ["--delimiter", "space"]),
        ("x\n2 853\n7 680\n", [2853, 7680], ["--delimiter", "tab"]),
        ("x\n1 000\n2 500\n3 000\n4 500\n5 000\n", [1000, 2500, 3000, 4500, 5000], []),
        ("x\n0,5\n1,5\n2,5\n3,5\n4,5\n", [0.5, 1.5, 2.5, 3.5, 4.5], []),
        ("x\n2 65.43\n7 NA\n", [65.43, np.nan], []),
        ("x\n1\t853\n2\t680\n", [853, 680], []),
        ('"x"\n"1" 65.43\n"2" 7\n', [65.43, 7], []),
        ('"x"\n"a",65\n"b",7\n', [65, 7], []),
        ("x,who\n1,8,a\n2,6,b\n3,3,c\n4,7,d\n5,4,e\n", [8, 6, 3, 7, 4], []),
        ("day,x\n2024-01-30,1\n#2024-01-31,9999\n2024-02-01,2\n", [1, 2], []),
        ("k,x\n1,5\n2,6\n#3,9999\n", [5, 6], ["--column", "x"]),
        ("k,x\n#a,9999\na,5\n#b,6\n", [5, 6], []),
        ("+---+\n| x |\n+---+\n| 5 |\n| 6 |\n+---+\n2 rows in set (0.00 sec)\n", [5, 6], []),
        ("+-+-+\n| k | x |\n+-+-+\n| a | 5 |\n| b | NULL |\n+-+-+\n", [5, np.nan], []),
        ("# of items,price\n3,1.5\n4,2\n", [3, 4], ["--column", "# of items"]),
        ("# of items\n3\n4\n", [3, 4], []),
        ("#,x\n1,1.5\n2,2\n", [1.5, 2], ["--column", "x"]),
        ("rank,x\n#3,1\n#N/A,2\n#ff0000,3\n# a comment,4\n", [1, 2, 3], ["--column", "x"]),
        ("x\n1\n# comment\n#N/A\n2\n", [1, np.nan, 2], []),
        ('x,text\n1,"a\n# b"\n2,c\n', [1, 2], []),
        ("name,X,x\n" + "a,1,2\n" * 30_000 + '"A, B",1,2\n', [2] * 30_001, ["--column", "x"]),
        ("x,geometry\n0," + "a" * 2_500_000 + "\n1,b\n", [0, 1], ["--column", "x"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_layout(tmp_path, content, expected, options):
    assert_values(write_file(tmp_path, content), expected, *options)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_savetxt_header(tmp_path, rng, delimiter):
    table, path = rng.normal(size=(50, 2)), tmp_path / "draws.txt"
    np.savetxt(path, table, header=f"seed 1, v2, final\na{delimiter}b", delimiter=delimiter)
    assert_values(path, table[:, 0], "--column", "a")
    assert_values(path, table[:, 1], "--column", "2")
    with pytest.raises(ValueError, match=r"pass --column.*: 'a', 'b'$"):
        read_file(path)


def test_spaces_around_quoted_label_are_ignored(tmp_path):
    rows = (f'{index},{" " * index}"a, b"{" " * index}\n' for index in range(4))
    inputs = read_file(write_file(tmp_path, "x,label\n" + "".join(rows)), "--by", "label")
    assert get_row_labels(inputs) == ["a, b"] * 4


def test_multiline_cell_is_reported(tmp_path):
    [note] = read_file(write_file(tmp_path, 'who,x\na,1\n",2\nb,3\n",4\n')).notes
    assert "spans lines 3 to 5" in note


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        ("", "is empty", []),
        ("x\n", "contains no values", []),
        ("x,x\n1,2\n", "has 2 columns named", ["--column", "x"]),
        ("x,y\n1,2\n3,6,79\n4,5\n", "line 3 .* has 3 cells, but .* 2", ["--column", "y"]),
        ("x,y\n1,2\n3,6,79,4\n4,5\n", "line 3 .* has 4 cells, but .* 2", ["--column", "y"]),
        ("x,y\n1,2\n4.4", "line 3 .* has 1 cell,", ["--column", "x"]),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3 .* unclosed quote", ["--column", "x"]),
        ('x\n1\n"2\n3\n', "line 3 .* unclosed quote", []),
        ('x,a,\n1,5",\n2,b,"c\n3,d,\n', "line 3 .* unclosed quote", ["--column", "x"]),
        (TEXT, "--column to choose.*'eruptions', 'waiting'", []),
        (TEXT, "no column '2'; line 1 has 'eruptions', 'waiting'", ["--column", "2"]),
        ("age height\n20 150\n21 151\n", "--column to choose.*'age', 'height'", []),
        ("x\n1\n\nx\n2\n3\n4\n", "line 4, contains 'x'", ["--column", "x"]),
        ("x\n# comment\n1\n#3\n2\n", "line 4, contains '#3'", []),
        ("x\n1.5\n2\nnot a number\n", "line 4, contains 'not a number'", []),
        ("k,2019,2020\na,1.5,2\n", "no column '2'.*--no-header", ["--column", "2"]),
        ("my x\tmy y\n1.5\t2\n", "no column 'x'; line 1 has 'my x', 'my y'", ["--column", "x"]),
        ("x\n2 853\n7 680\n", "line 2 contains '2 853', which is ambiguous.*--delimiter", []),
        ("p,49\nq,3\n", "--no-header", []),
        ("0\n1\n2\n", "--no-header", []),
        ("2024\n15\n27\n", "--no-header", []),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_invalid_layout(tmp_path, content, message, options):
    with pytest.raises(ValueError, match=message):
        read_file(write_file(tmp_path, content), *options)
