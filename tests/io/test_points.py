import math

import numpy as np
import pytest

from periclust.io.cycles import parse_cycle


def test_missing_values_skip_their_rows(load):
    content = "a;b;w;c\n1,5;1;1;\n;2;1;x\n3;NA;1;x\n-200,0;4;1;x\n5;calm;1;x\n6;6;;x\n7;7;2;x\n"
    points = load(content, weight="w", na=("-200", "Calm"))
    assert points.X.tolist() == [[1.5, 1], [7, 7]]
    assert points.weights.tolist() == [1, 2]
    assert points.n_skipped == 5


def test_na_code_matches_in_single_precision(load, tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([1, -999.9], dtype=np.float32))
    assert load(path, na=("-999.9",)).used.tolist() == [True, False]


@pytest.mark.parametrize("cell", ["calm", "12 m", "inf", "<0.1", "10²", "1_2", "1.2.3"])
@pytest.mark.parametrize("row", [1, 3, 9000])
def test_text_among_numbers_is_reported_with_its_row(load, cell, row):
    rows = [f"{i},{i}.5" for i in range(9000)]
    rows[row - 1] = f"1,{cell}"
    with pytest.raises(ValueError, match=f"row {row} of column 'b' holds '{cell}'"):
        load("a,b\n" + "\n".join(rows))


def test_a_column_of_mostly_one_word_is_still_numeric(load):
    with pytest.raises(ValueError, match="row 1 of column 'b' holds 'calm'"):
        load("a,b\n1,calm\n2,calm\n3,calm\n4,1.5\n")


def test_a_column_that_starts_blank_is_still_numeric(load):
    assert load("a,b\n" + "1,\n" * 9000 + "2,3\n", "a", "b").X.tolist() == [[2, 3]]
    assert load("a,b\n" + "1,\n" * 5000 + "2,3\n" * 6000).X.tolist() == [[2, 3]] * 6000


@pytest.mark.parametrize(
    ("content", "as_point", "as_comma"),
    [("a;b\n1,234;1\n", 1234, 1.234), ("a;b\n1.234;1\n", 1.234, 1234)],
)
def test_decimal_or_thousands(load, content, as_point, as_comma):
    with pytest.raises(ValueError, match="--decimal"):
        load(content)
    assert load(content, "b").X.tolist() == [[1]]
    assert load(content, decimal=".").X[0, 0] == as_point
    assert load(content, decimal=",").X[0, 0] == as_comma
    assert load(content + "2;0.5\n", "a").X[0, 0] == as_point
    assert load(content + "2;0,5\n", "a").X[0, 0] == as_comma


def test_three_decimals_between_commas_are_not_in_doubt(load):
    assert load("a,b\n1.234,5.678\n").X.tolist() == [[1.234, 5.678]]


def test_a_column_that_mixes_decimal_marks_is_refused(load):
    with pytest.raises(ValueError, match="row 3 of column 'a'"):
        load("a;b\n1,5;1\n2,5;1\n3.5;1\n")


@pytest.mark.parametrize(("column", "period"), [("wd", 360), ("wd:360", 360), ("wd:rad", math.tau)])
def test_compass_points(load, column, period):
    points = load("wd,v\nN,1\n nne,1\nNA,1\nW,1\n", column)
    assert points.X.ravel().tolist() == [0, period / 16, 0.75 * period]
    assert points.cycles[0].period == period


def test_column_names(load):
    content = "t,T,a:b,Wind  Speed,x'); DROP TABLE cells; --\n1,2,3,4,5\n"
    columns = ["t", "T", "a:b", "a:b:-180..180", "wind speed", "x'); DROP TABLE cells; --", "0"]
    points = load(content, *columns)
    assert points.X.tolist() == [[1, 2, 3, 3, 4, 5, 1]]
    assert points.cycles[2:4] == [None, (-180, 180, "")]
    with pytest.raises(ValueError, match="no column 'wind'; the columns are 't', 'T', 'a:b'"):
        load(content, "wind:360")
    with pytest.raises(ValueError, match="positions"):
        load("a,a\n1,2\n", "a")


@pytest.mark.parametrize("text", ["0", "-1", "5..5", "nan", "month", ""])
def test_bad_cycles(text):
    with pytest.raises(ValueError, match=f"'{text}'"):
        parse_cycle(text)


def test_results_of_earlier_runs_are_not_coordinates(load):
    content = "x,cluster,membership_0,membership_1,membership_0_2,membership\n1,0,0.5,0.5,1,2\n"
    assert load(content).names == ["x", "membership"]


def test_a_header_alone_is_a_table_without_rows(load):
    with pytest.raises(ValueError, match="has no rows"):
        load("x,y\n")


def test_na_code_with_a_thousands_mark_spares_the_fraction(load):
    content = 'x,y\n1,"-9,999"\n2,-9.999\n3,0.5\n'
    assert load(content, na=("-9,999",)).X.tolist() == [[2, -9.999], [3, 0.5]]
