"""What is decided without an option: the header, missing codes, and which columns to use."""

import math

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from periclust.io.cycles import parse_cycle
from periclust.io.points import select_points
from periclust.io.read import open_table


@pytest.fixture
def notes(saved):
    def notes(content, *columns):
        with open_table(saved(content)) as table:
            select_points(table, columns)
            return " ".join(table.notes)

    return notes


def lines(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


@pytest.mark.parametrize("words", ["calm,calm", "calm,gusty"])
def test_a_first_row_of_words_is_not_the_header(load, words):
    with pytest.raises(ValueError, match="row 1 of column 'x' holds 'calm'"):
        load(f",x,y\nA,{words}\nB,1,1\nC,2,2\n")


def test_a_line_that_is_left_out_is_quoted(notes):
    assert "'A,1'" in notes("A,1\nB,1,1\nC,2,2\n")
    assert "'Wind report'" in notes("Wind report\n\nx,y\n1,1\n2,2\n")


@pytest.mark.parametrize("rows", ["1,2\n10,20\n", "1,2\n3,4\n", "7,12\n8,30\n9,4\n" * 20])
def test_commas_below_one_name_are_not_guessed_at(load, rows):
    with pytest.raises(ValueError, match="--sep"):
        load("points\n" + rows)
    assert load("points\n" + rows, separator=",").X.shape[1] == 2
    assert load("points\n" + rows, "points").X.shape[1] == 1


def test_commas_below_one_name_that_can_mean_only_one_thing(load):
    assert load("points\n1.5,2.5\n3.5,4.5\n").X.tolist() == [[1.5, 2.5], [3.5, 4.5]]
    assert load("depth\n1,05\n3,25\n").X.tolist() == [[1.05], [3.25]]


@pytest.mark.parametrize(
    "header",
    ["country,2020,2021,2022", ",2020,2010,2000", "n,1/22/20,1/23/20,1/24/20", "nm,400,410,420"],
)
def test_a_header_of_values(load, header):
    points = load(f"{header}\nA,1.5,2.5,3.5\nB,4.5,5.5,6.5\n")
    assert (points.names, len(points.X)) == (header.split(",")[1:], 2)


@pytest.mark.parametrize(
    "content", ["A,1,2,3\nB,4,5,6\n", "A,1990,1995\nB,1991,1999\n", "1,2,3\n1.5,2.5,3.5\n"]
)
def test_a_first_row_like_the_others_is_data(load, content):
    assert len(load(content).X) == 2


@pytest.mark.parametrize(
    "units", ["m/s,deg", "[kn],(°)", "µg/m³,%", "W m-2,1", "-,hPa", "-,-", "°C,"]
)
@pytest.mark.parametrize("above", ["", "Air,Air\n", "Mast,North\n\n"])
def test_a_row_of_units_is_not_data(load, units, above):
    points = load(f"{above}a,b\n{units}\n1,2\n3,4\n")
    assert (points.names, points.X.tolist(), points.n_skipped) == (["a", "b"], [[1, 2], [3, 4]], 0)


@pytest.mark.parametrize(
    ("last", "is_skipped"),
    [
        ("sum,7,1", False),
        ("Total,2,20", False),
        ("sum,6,60", True),
        ("Total,6,20", True),
        ("Average,2,20", True),
    ],
)
def test_a_last_row_is_skipped_only_if_its_numbers_are_the_totals(load, last, is_skipped):
    assert load(f"op,x,y\nadd,1,10\nmul,2,20\ndiv,3,30\n{last}\n", "x").n_skipped == is_skipped


def test_detection_limits_do_not_drop_their_column(load):
    with pytest.raises(ValueError, match=r"column 'lead' holds '<0\.1'"):
        load(lines("x,lead", [1, 2, 3, 4], ["<0.1", "<0.2", "< 0.5", 0.7]))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("(1.5)", -1.5),
        ("1.5-", -1.5),
        ("\u22121.5", -1.5),
        ("1.5D+02", 150),
        ("\uff11\uff0e\uff15", 1.5),
    ],
)
def test_spellings_of_numbers(load, cell, value):
    assert load(f"a,b\n{cell},1\n2.5,1\n", "a").X.tolist() == [[value], [2.5]]


@pytest.mark.parametrize("n_rows", [1, 7])
@pytest.mark.parametrize("code", [-9999, -999.9, 9999, -32768, 1e30, 9.96921e36, -999.25, 8888])
def test_a_far_code_is_missing(load, tmp_path, rng, code, n_rows):
    values = np.r_[rng.normal(10, 8, 50), [code] * n_rows]
    np.save(path := tmp_path / "a.npy", values.astype(np.float32))
    for content in (path, lines("t", values)):
        assert load(content).used.tolist() == [True] * 50 + [False] * n_rows
        assert load(content, keep_codes=True).n_skipped == 0


@pytest.mark.parametrize(
    ("values", "column", "n_skipped"),
    [
        ([350, 0, 10, 170, 999], "v:deg", 1),
        ([-10, 370, 725, 99, 180, 99], "v:deg", 0),
        ([1, 5, 13, 23, 99, 99], "v:24", 2),
        ([0, 1, 2, 3, 999, 999], "v:1000", 0),
        ([1, 2, 3, 4, 999, 999, -999, -999], "v", 4),
        ([*range(100), 99], "v", 0),
        ([5, 700, 1500, 2000, *range(10, 400, 7), -200, -200, -200], "v", 3),
        ([*range(0, 1000, 7), -100, -100], "v", 0),
        ([*range(-20, 36), -99, -99, 99.9, 99.9], "v", 4),
        ([350, 0, 10, 170, 990, 990], "v:deg", 2),
        ([350, 0, 10, 170, 999, 999, 998], "v:deg", 3),
        ([1, 2, 3, 4, 5, -9999, -9999, -9998], "v", 3),
        ([1, 2, 3, 4, 5, 9999.999, 9999.999], "v", 2),
        ([60, 61, 62, 63, 65, 99, 99], "v", 0),
        ([4.99, 5.99, 7.49, 8.99, 9.99, 99.99, 99.99], "v", 0),
        ([0.5, 1.1, 1.4, 2.2, 3.0, 99, 99], "v", 2),
        ([199, 249, 299, 349, 399, 999, 999], "v", 0),
        ([1e15, 2e15, 3e15, 4e15, 1e24, 2e24], "v", 0),
        ([-100, 0, 100, 200] * 5, "v", 0),
        ([1, 2, 3, 4, 5, 10_000, 10_000], "v", 0),
        ([0, 1, 2, 3, 99], "v", 0),
    ],
)
def test_what_is_a_code(load, values, column, n_skipped):
    assert load(lines("v", values), column).n_skipped == n_skipped


def test_a_repeated_far_value_of_no_known_form_is_named(notes):
    assert "--na h=99" in notes(lines("h", [1.1, 1.3, 1.2, 1.6, 1.5, 99]))
    assert "--na p=0" in notes(lines("p", [1001, 1003, 1012, 1007, 1020, 0, 0]))


def test_a_code_for_one_column_spares_the_others(load):
    assert load("a,b\n5,1\n1,5\n2,2\n", na=("b=5",)).X.tolist() == [[5, 1], [2, 2]]


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("No", range(1, 13), False),
        ("whatever", range(12), False),
        ("station_id", [70, 12, 33] * 4, False),
        ("userId", range(500, 524, 2), False),
        ("time (ps)", np.arange(12) * 0.2, False),
        ("Time_s", np.arange(12) * 0.2, False),
        ('#"Step"', range(0, 1200, 100), False),
        ("frame", [0, 1, 2] * 4, False),
        ("OBJECTID", range(500, 524, 2), False),
        ("customerid", range(500, 524, 2), False),
        ("Sample_No", range(500, 524, 2), False),
        ("atomic number", range(500, 524, 2), True),
        ("hour", range(12), True),
        ("T", range(100, 220, 10), True),
        ("NO", [70, 12, 33] * 4, True),
        ("x", range(12), True),
        ("acid", [70, 12, 33] * 4, True),
        ("time", [3.5, 1.2, 9.9] * 4, True),
        ("dose", range(0, 120, 10), True),
    ],
)
def test_a_column_that_numbers_the_rows_is_not_a_coordinate(load, name, values, is_used):
    content = lines(f"{name},v", values, [1.5, 5.5] * 6)
    assert load(content).names == [name, "v"][not is_used :]
    assert load(content, name, "v").names == [name, "v"]
    assert load(lines(name, values)).names == [name]


def test_the_cause_of_many_skipped_rows_is_named(notes):
    assert "gust (2)" in notes("x,gust\n1,\n2,\n3,4\n5,6\n7,8\n")


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        (["b..d"], "b c..e d"),
        (["0..1:deg"], "a b"),
        (["c..e"], "c..e"),
        (["c..e..d:-pi..pi", "a"], "c..e d a"),
    ],
)
def test_runs_of_columns(load, columns, names):
    assert load("a,b,c..e,d\n1,2,3,1\n", *columns).names == names.split()


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [("-pi..pi", -1, 1), ("2pi", 0, 2), ("0..2*PI", 0, 2), ("-π/2..π/2", -0.5, 0.5)],
)
def test_pi_in_a_range(text, low, high):
    assert parse_cycle(text)[:2] == (low * math.pi, high * math.pi)


def test_angles_in_the_other_unit_are_refused(load, rng):
    degrees, radians = (lines("a", rng.uniform(-half, half, 50)) for half in (180, math.pi))
    for content, cycle, advice in [
        (degrees, "rad", "a:deg"),
        (degrees, "-pi..pi", "a:deg"),
        (radians, "deg", "a:rad"),
    ]:
        with pytest.raises(ValueError, match=advice):
            load(content, f"a:{cycle}")
    assert len(load(radians, "a:360").X) == len(load(degrees, f"a:{math.tau}").X) == 50
    assert len(load(lines("a", np.arange(0, 100, 0.1)), "a:rad").X) == 1000


def test_a_restarted_colvar(load):
    part = "#! FIELDS time phi\n#! SET min_phi -pi\n#! SET max_phi pi\n 0 1.5\n 1 2.5\n"
    points = load(part * 2)
    assert (points.X.ravel().tolist(), points.cycles[0].low) == ([1.5, 2.5] * 2, -math.pi)
    with pytest.raises(ValueError, match="FIELDS"):
        load(part + part.replace("phi", "psi"))


def test_an_xvg_file_of_two_angles_keeps_its_first_column(load):
    head = '# made by hand\n@    xaxis  label "Phi"\n@    yaxis  label "Psi"\n@TYPE xy\n'
    assert load(head + "-60 -45 ALA-2 #first one\n-120 130 GLY-3\n&\n").X.tolist() == [
        [-60, -45],
        [-120, 130],
    ]


def test_the_sheet_with_the_named_column_is_read(saved, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        for name in ("rain", "wind"):
            book.add_worksheet().write_column(0, 0, [name, 1, 2, 3])
    for wanted, name in [((), "rain"), (["wind:deg"], "wind")]:
        with open_table(path, wanted=wanted) as table:
            assert table.names == [name]


def test_durations_are_not_coordinates(load, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5], "took": pd.to_timedelta([1, 2], "h")})
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert load(path).names == ["x"]


def test_a_large_count_of_rows_is_no_code(load):
    weights = [1, 2, 1, 3, 999, 999]
    assert load(lines("x,weight", range(6), weights), weight="weight").weights.tolist() == weights


@pytest.mark.parametrize("code", ["C", "-", "M", "(dry)"])
def test_a_first_row_of_codes_is_not_units(load, code):
    content = f"site,x,y\nWest,{code},{code}\nB,1,1\nC,2,2\nD,3,3\n"
    assert load(content, na=(code,)).used.tolist() == [False, True, True, True]
    with pytest.raises(ValueError, match="row 1 of column 'x'"):
        load(content)


@pytest.mark.parametrize(
    "units", ["ITS-90,PSS-78", "a.u.,arb. units", "cfs,gal/min", "1e-3,degree_C", "---,---", ",-"]
)
def test_units_that_no_list_has(load, units):
    assert load(f"a,b\n{units}\n1,2\n3,4\n5,6\n").used.tolist() == [True] * 3


@pytest.mark.parametrize(
    "content",
    [
        "@alice 1 1\n@bob 2 2\nc 5 5\n",
        "#color,x,y\n#f00,1,1\n#0f0,2,2\nred,5,5\n",
        'flat x y\n"Apt # 3" 1 1\nA# 2 2\nc 5 5 # the last\n',
        "x,y\nm,m\n1,1\nx,y\nm,m\n2,2\n5,5\n",
        "TOA5;mast\nx;y\nm;m\nSmp;Avg\n1;1\n2;2\nINF;3\n5;5\n",
        "\n# restarted\n#! FIELDS x y\n1 1\n2 2\n5 5\n",
        "r,x,y\nA,1,1\nB,2,2\nC,5,5\nTotal,8,3.3\nAverage,2.7,2.7\nSource: us,,\n",
    ],
)
def test_rows_are_neither_lost_nor_gained(load, content):
    assert load(content).X.tolist() == [[1, 1], [2, 2], [5, 5]]


@pytest.mark.parametrize("header", ["country,2020", "gene,0,6,12,24,48", "name,400.5,401.0,401.5"])
def test_more_headers_of_values(load, header):
    n = header.count(",")
    rows = "".join(f"A,{','.join([f'{i}.5'] * n)}\n" for i in range(6))
    assert load(f"{header}\n{rows}").names == header.split(",")[1:]


def test_an_xvg_files_legends_name_the_right_columns(load):
    head = '@TYPE xydy\n@ s0 legend "A"\n@ s1 legend "B"\n'
    assert load(head + "0 1 0.1 2 0.2\n", "A", "B").X.tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="several data sets"):
        load(head + "0 1 0.1\n&\n0 2 0.2\n")
