from pathlib import Path

import numpy as np
import pytest

from tests.records.tools import refused
from tf1compat import records

CLEAN = 'id,count,price,note\n007,3,1.5,"two\nlines, é"\n010,,1234.25,plain\n011,-5,0.125,\n'
ROWS = [
    {"id": "007", "count": 3, "price": 1.5, "note": "two\nlines, é"},
    {"id": "010", "count": None, "price": 1234.25, "note": "plain"},
    {"id": "011", "count": -5, "price": 0.125, "note": None},
]
SEMICOLONS = 'id;count;price;note\n007;3;1,5;"two\nlines, é"\n010;;1.234,25;plain\n011;-5;0,125;\n'


def converted(text, encoding="utf-8", **options):
    Path("t.csv").write_bytes(text.encode(encoding))
    return records.convert("csv", "t.csv", "a", **options), list(records.read("a"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("\n0", "\r\n0").rstrip(), "utf-8"),
        (CLEAN.replace("\n0", "\n\n,,,\n0"), "utf-8"),
        (CLEAN.replace("1234.25", '"1,234.25"').replace(",,", ",N/A,"), "utf-8"),
        ("Stock, by item\n\n" + CLEAN, "utf-8"),
        ("Stock,,,\nMade on,2020,,\n" + CLEAN, "utf-8"),
        (SEMICOLONS, "utf-8"),
        ("sep=;\n" + SEMICOLONS, "utf-8"),
        (SEMICOLONS.replace(";", "\t"), "utf-16"),
        (SEMICOLONS.replace(";", "; "), "utf-8"),
        (SEMICOLONS.replace("\n0", ";\n0").rstrip() + ";\n", "utf-8"),
    ],
)
def test_tables_as_people_save_them(text, encoding):
    written, rows = converted(text, encoding)
    assert rows == ROWS
    assert [(f.storage, f.optional) for f in written.features] == [
        ("bytes", False),
        ("int64", True),
        ("float", False),
        ("bytes", True),
    ]


def test_the_last_row_counts_in_choosing_a_type():
    written, rows = converted("a,b,c\n" + "1,1,1\n" * 3000 + "0.5,x,12345678901234567890\n")
    assert (rows[0], rows[-1]) == ({"a": 1, "b": "1", "c": "1"}, {"a": 0.5, "b": "x", "c": "12345678901234567890"})
    assert "because of 'x' at t.csv:3002" in written.notes[0]


def test_types_can_be_chosen():
    types = {"a": "int", "b": "float64", "c": "text", "d": "float"}
    _, [row, other] = converted("a,b,c,d\n007,0.1,1,2\n2.0,?,NA,3\n", types=types, missing=["?"])
    assert row == {"a": 7, "b": 0.1, "c": "1", "d": 2}
    assert other == {"a": 2, "b": None, "c": "NA", "d": 3}
    assert isinstance(row["d"], np.float32)


def test_rounding_to_float32_is_told():
    assert converted("t\n0.1\n")[0].notes == []
    assert "--type t=float64" in converted("t\n1700000000.5\n")[0].notes[0]


def test_a_row_of_totals_is_pointed_out():
    assert "t.csv:3 looks like a row of totals" in converted("item,n\na,1\nTotal,1\n")[0].notes[0]


def test_a_mark_read_as_thousands_or_a_possible_list_is_told():
    assert "'1.234' in 'a' is read as 1234" in converted("a;b\n1.234;0,5\n")[0].notes[0]
    assert "--type bays=text" in converted('bays\n"4,7"\n')[0].notes[0]


def test_a_lone_column_keeps_its_empty_cells_and_tells_of_blank_lines():
    written, rows = converted('n\n4\n""\n\n6\n\n')
    assert rows == [{"n": 4}, {"n": None}, {"n": 6}]
    assert len(written.notes) == 1
    assert "t.csv:4" in written.notes[0]


def test_columns_aligned_with_spaces():
    assert converted("x   y\n10  2\n 3 45\n", delimiter=" ")[1] == [{"x": 10, "y": 2}, {"x": 3, "y": 45}]


def test_options_settle_what_is_ambiguous():
    assert converted("a;b\n1.234;x\n", decimal=",")[1] == [{"a": 1234, "b": "x"}]
    assert converted("a;b\n1.234;0,5\n")[1] == [{"a": 1234, "b": 0.5}]
    assert converted("1,x\n", header_line=0)[1] == [{"column_1": 1, "column_2": "x"}]
    assert converted(",2020\n0,1\n", header_line=1)[1] == [{"column_1": 0, "2020": 1}]
    Path("t.csv").write_bytes("a\né\n".encode("cp1252"))
    assert "t.csv:2 is not utf-8 text" in refused("convert", "csv", "t.csv", "-o", "a")
    records.convert("csv", "t.csv", "a", encoding="cp1252")
    assert list(records.read("a")) == [{"a": "é"}]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", "", "is empty"),
        ("a,b\n", "", "no rows"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "", "--header-line 0"),
        ("a,b\n1,2\n3,4\n5\n", "", "t.csv:4 has 1 cell"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "", "t.csv:4 has 3 cells"),
        ('a,b\n1,"open\n2,3\n', "", "t.csv:2 has a quotation mark"),
        ("a,a\n1,2\n", "", "2 columns named 'a'"),
        ("a,b\n1,2\na,b\n", "", "t.csv:3 repeats the header"),
        ("a;b\n1.234;x\n", "", "t.csv:2: '1.234' in 'a' could be"),
        ('a,b\n"1,234",x\n', "", "--decimal"),
        ("a,b;c\nx,y;z\n", "", "--delimiter"),
        ("depth, m\tflow, l\n0,5\t12,25\n", "", "--delimiter"),
        ("Wells, by depth, north\ndepth, m;flow, l\n0,5;12,25\n", "", "--delimiter"),
        ("x y\n1 2.5\n3 4.5\n", "", "--delimiter ' '"),
        ('bays,depth\n"4,7",2.125\n', "", "t.csv:2: '2.125' in 'depth' could be"),
        ("version;depth\n1.2;2,125\n", "", "t.csv:2: '2,125' in 'depth' could be"),
        ("well,state,\nnorth,dry,\nsouth,full,check\neast,dry,\n", "", "either line 1 or line 3"),
        ("well,\nnorth,\nsouth,check\neast,\n", "", "either line 1 or line 3"),
        ("07,north\n08,south\n", "", "the number 07"),
        ("2019-03-01,dry\n2019-03-02,full\n", "", "'2019-03-01' is like the cells below"),
        ("north,dry\nsouth,full\neast,dry\n", "", "'dry' is like the cells below"),
        ("a\n1.5\n", "--type a=int", "t.csv:2: '1.5' in 'a' is not an integer"),
        ("a\n1\nx\n", "--type a=float", "t.csv:3: 'x' in 'a' is not a number"),
        ("a\n1e300\n", "", "too large for float32"),
        ("a\n1\n", "--type b=int", "no column 'b'"),
        ("a\n1\n", "--encoding runes", "unknown encoding"),
        ("PK\x03\x04", "", "a zip"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, options, cause):
    Path("t.csv").write_text(text)
    assert cause in refused("convert", "csv", "t.csv", "-o", "a", *options.split())
    assert not Path("a").exists()
