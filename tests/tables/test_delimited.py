"""Delimited text against Python's own `csv`, and tables that are stored by column."""

import csv
import io
import json
import unicodedata
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jevcal.base.errors import InputError
from jevcal.base.files.coded import stable_order
from jevcal.tables import cells, delimited
from jevcal.tables.cases import similar_names
from jevcal.tables.columns import Columns
from jevcal.tables.distinct import Distinct
from jevcal.tables.sources import open_table

STANDARD = ["a", '"a"', " a", '"b,c"', '"d""e"', '"h\ni"', '"h\r\ni"', "é", "", '""', "1.0"]
STRAY = ['f"g', 'f"', '"j" ', '"k', '"a"b"', '"x"y"z"', ' "l,m"']
GRADES = [
    "0.5",
    '"0.25"',
    " 0.75",
    "0.75 ",
    "1e-1",
    ".5",
    "1.",
    "+0.5",
    "-0",
    "nan",
    "NA",
    "",
    "5%",
]
ENDS = ["\n", "\n", "\n", "\r\n", "\n\n", "\r", ",\n", ",x\n", ",,x\n"]


def read(path):
    """Each row's line, id, grade and label."""
    table = open_table(path, Columns([("case_id",), ("probability",)], ["label"]))
    grades = [None if np.isnan(grade) else grade for grade in cells.probabilities(table)]
    columns = table.lines, table.trimmed("case_id"), grades, table.trimmed("label")
    return list(zip(*columns, strict=True))


def read_plainly(text):
    """The same, or else the line of the first row that can't be split."""
    reader = csv.reader(io.StringIO(text, newline=""), strict=True, skipinitialspace=True)
    next(reader)
    rows, line = [], 2
    try:
        for row in reader:
            case, grade, _, label, *surplus = (cell.strip() for cell in [*row, "", "", "", ""])
            if any(surplus):
                return line
            if case or grade or label:
                number = cells._probability(grade)
                rows.append((line, case, None if np.isnan(number) else number, label))
            line = reader.line_num + 1
    except csv.Error:
        return line
    return rows


texts = st.sampled_from(STANDARD) | st.sampled_from(STANDARD + STRAY)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(texts, st.sampled_from(GRADES), texts, st.sampled_from(ENDS)), max_size=4),
    st.sampled_from([1, 20, 2**20]),
)
def test_any_csv_is_split_as_python_splits_it(tmp_path, rows, block_bytes):
    lines = (f"{case},{grade},{note},pass{end}" for case, grade, note, end in rows)
    text = f"case_id,probability,ignored,label\n{''.join(lines)}last,1"
    (path := tmp_path / "g.csv").write_bytes(text.encode())
    with mock.patch.object(delimited, "_BLOCK_BYTES", block_bytes):
        if isinstance(expected := read_plainly(text), int):
            with pytest.raises(InputError, match=f"line {expected}: "):
                read(path)
        else:
            assert read(path) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [('"Dune" is a novel', "x"), ('"open', "x"), ('"open', 'a nail of 3"'), ('5" by 7"', '"')],
)
def test_between_tabs_a_quote_that_encloses_no_cell_is_text(tmp_path, first, second):
    path = tmp_path / "g.tsv"
    path.write_text(f'case_id\tprobability\tlabel\n{first}\t0.1\t"fail"\n\n{second}\t0.9\tpass\n')
    assert read(path) == [(2, first, 0.1, "fail"), (4, second, 0.9, "pass")]


def test_between_tabs_two_stray_quotes_on_a_line_join_no_cells(tmp_path):
    (path := tmp_path / "g.tsv").write_text('case_id\tnote\tprobability\n"a\t3"\t0.1\n')
    assert read(path) == [(2, '"a', 0.1, "")]


def test_between_tabs_quotes_may_still_hold_tabs_and_line_ends(tmp_path):
    path = tmp_path / "g.tsv"
    path.write_text('case_id\tprobability\n"a\tb"\t0.1\n"c\nd"\t0.2\ne\t0.3\n')
    assert read(path) == [(2, "a\tb", 0.1, ""), (3, "c\nd", 0.2, ""), (5, "e", 0.3, "")]


def test_an_error_names_its_line_in_a_late_block(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)
    path = tmp_path / "g.csv"
    path.write_text("case_id,probability\n" + '"a\nb",0.5\n' * 200 + "c,high\nd,0.5\n")
    with pytest.raises(InputError, match=r"line 402, column probability: .high. is not a prob"):
        read(path)


def test_a_column_that_starts_repetitive_may_go_on_to_vary(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1000)
    ids = ["same"] * 200 + [f" c{at % 150}" for at in range(200)]
    text = "case_id,probability,ignored,label\n" + "".join(f"{each},1,,pass\n" for each in ids)
    (path := tmp_path / "g.csv").write_text(text)
    assert read(path) == read_plainly(text)


FRAME = pd.DataFrame(
    {"case_id": ["a", "b", "c"], "probability": [0.1, None, 1], "label": ["fail", "pass", None]},
    index=[7, 3, 5],
)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(),
        FRAME.to_json(indent=2),
        json.dumps(FRAME.replace({np.nan: None}).to_dict("list")),
    ],
    ids=["pandas", "indented", "lists"],
)
def test_json_by_column_is_a_table(tmp_path, text):
    (path := tmp_path / "g.json").write_text(text)
    assert read(path) == [(1, "a", 0.1, "fail"), (2, "b", None, "pass"), (3, "c", 1, "")]


def test_json_columns_are_paired_by_index_and_never_cut_short(tmp_path):
    path = tmp_path / "g.json"
    path.write_text('{"case_id": {"0": "a", "1": "b"}, "probability": {"1": 0.2, "0": 0.9}}')
    assert read(path) == [(1, "a", 0.9, ""), (2, "b", 0.2, "")]
    path.write_text('{"by": "me", "case_id": {"0": "a", "1": "b"}, "probability": {"1": 0.2}}')
    assert read(path) == [(1, "a", None, ""), (2, "b", 0.2, "")]
    path.write_text('{"case_id": ["a", "b"], "probability": [0.2]}')
    with pytest.raises(InputError, match=r"differ in length: .case_id. has 2.*probability. has 1"):
        read(path)


pieces = st.sampled_from(["", "a", "b", "\0", " ", "é", "e\u0301", "1234567", "x" * 30, "'="])


@given(st.lists(st.none() | st.lists(pieces, max_size=12).map("".join), max_size=80), pieces)
def test_texts_are_numbered_as_python_sorts_them(given_texts, prefix):
    written = [text and prefix + text for text in given_texts]
    found = Distinct.of(pl.Series(written, dtype=pl.String))
    assert found.texts.to_list() == sorted({text or "" for text in written})
    assert found.texts.gather(found.codes).to_list() == [text or "" for text in written]


def test_many_texts_that_differ_late_are_numbered_in_order():
    random = np.random.default_rng(0)
    parts = random.choice(["part-one/", "part-two/"], (100_000, 12), p=[0.9, 0.1])
    written = ["".join(row) + str(random.integers(50)) for row in parts]
    found = Distinct.of(pl.Series(written))
    assert found.texts.to_list() == sorted(set(written))
    assert found.texts.gather(found.codes).to_list() == written


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_cells_that_a_person_reads_alike_are_one_text(dtype):
    decomposed = unicodedata.normalize("NFD", "é")
    column = pl.Series(["é", " b", None, decomposed, "b", "'=1", " "], dtype=dtype)
    found = Distinct.of_cells(column, is_id=True).only_used()
    assert found.texts.to_list() == ["", "=1", "b", "é"]
    assert found.codes.tolist() == [3, 2, 0, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("names", "are_alike"),
    [(["Q1", "q1"], True), (["a b", "ab"], True), (["1", "1.0"], True), (["É", "é"], True),
     (["Q1", "Q2"], False), (["Q1", "q2"], False)],
)  # fmt: skip
def test_names_that_are_spelt_nearly_alike_are_found(names, are_alike):
    assert bool(similar_names("ids", names)) == are_alike


@given(st.lists(st.sampled_from([0, 1, 2, 2**32 - 1]) | st.integers(0, 2**33), max_size=40))
def test_the_quick_order_is_numpys(keys):
    keys = np.array(keys, np.uint64)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
