import csv
import gzip
import os
import signal
import sys
import threading
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from periclust.io.destinations import TABLE_FORMATS, check_destination, whole_file
from periclust.io.points import select_points
from periclust.io.read import open_table
from periclust.io.write import write_table

AWKWARD = (
    'x,zip,day,"it\'s ""a"" [b]",version,n,Cluster\n'
    "1.50,007,01/02/2024,=1+1,1.10,12,a\n"
    ',010,02/02/2024,"two\nlines, é",1.2,,b\n'
    "3,00,NA, http://x.example ,1.3,9007199254740993,c\n"
)


def sheet_rows(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.fixture
def label(saved, tmp_path):
    """Write a table again with the labels 0, 1, ... for its points."""

    def label(content, name):
        with open_table(saved(content)) as table:
            points = select_points(table, ["x"])
            write_table(tmp_path / name, table, points, {"cluster": np.arange(len(points.X))})
        return tmp_path / name

    return label


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz"])
def test_text_comes_back_as_it_was(label, name):
    path = label(AWKWARD, name)
    with (gzip.open if name.endswith("gz") else open)(path, "rt", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t" if "TSV" in name else ","))
    assert [row[:-1] for row in rows] == list(csv.reader(AWKWARD.splitlines(keepends=True)))
    assert [row[-1] for row in rows] == ["cluster_2", "0", "", "1"]


def test_blank_and_repeated_names_come_back(label):
    assert label(",x,t,T,t\n0,1,2,3,4\n", "o.csv").read_text() == ",x,t,T,t,cluster\n0,1,2,3,4,0\n"


def test_text_becomes_numbers_only_where_nothing_is_lost(label):
    assert pq.read_table(label(AWKWARD, "o.parquet")).to_pydict() == {
        "x": [1.5, None, 3],
        "zip": ["007", "010", "00"],
        "day": ["01/02/2024", "02/02/2024", "NA"],
        'it\'s "a" [b]': ["=1+1", "two\nlines, é", " http://x.example "],
        "version": ["1.10", "1.2", "1.3"],
        "n": [12, None, 9007199254740993],
        "Cluster": ["a", "b", "c"],
        "cluster_2": [0, None, 1],
    }


def test_sheet_holds_no_formula_and_loses_no_digit(label):
    rows = sheet_rows(label(AWKWARD, "o.xlsx"))
    assert rows[1] == [1.5, "007", "01/02/2024", "=1+1", "1.10", 12, "a", 0]
    assert rows[3][5] == "9007199254740993"


def test_stored_types_are_kept(label, tmp_path):
    columns = {
        "x": pa.array([0.1, None, 2], pa.float32()),
        "at": [datetime(2024, 1, 2, 3, 4, 5)] * 3,
        "on": [date(2024, 1, 2)] * 3,
        "cost": [Decimal("1.10")] * 3,
        "tags": [[1], [], None],
    }
    pq.write_table(source := pa.table(columns), path := tmp_path / "a.parquet")
    assert pq.read_table(label(path, "o.parquet")).to_pydict() == source.to_pydict() | {
        "cluster": [0, None, 1]
    }
    row = sheet_rows(label(label(path, "o.xlsx"), "again.xlsx"))[1]
    assert row == [0.1, columns["at"][0], columns["on"][0], 1.1, "[1]", 0, 0]


def test_npy_holds_the_labels_alone(label):
    assert np.load(label(AWKWARD, "o.NPY")).tolist() == [0, -2, 1]


@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_order_holds_over_many_row_groups(label, source):
    first = label("x\n" + "\n".join(map(str, range(300_000))), f"a.{source}")
    written = pq.read_table(label(first, "o.parquet"))
    assert all(np.array_equal(column, np.arange(300_000)) for column in written.columns)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "o.csv").write_text("old")

    def fail():
        with whole_file(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("o.csv", "old")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("input.csv", "it is the input"),
        ("link.csv", "it is the input"),
        ("folder.csv", "not a writable file"),
        ("absent/o.csv", "No such file"),
        ("o.docx", "extension"),
    ],
)
def test_bad_destinations(saved, tmp_path, name, message):
    source = saved("x\n1\n")
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(ValueError, match=message):
        check_destination(tmp_path / name, TABLE_FORMATS, source)


def relabel(source, destination):
    with open_table(source) as table:
        points = select_points(table)
        write_table(destination, table, points, {"cluster": np.zeros(len(points.X), int)})


def test_the_last_extension_alone_picks_the_separator(saved, tmp_path):
    relabel(saved("x,y\n1,2\n"), path := tmp_path / "from.tsv.csv")
    assert path.read_text() == "x,y,cluster\n1,2,0\n"


def test_a_line_of_spaces_in_a_quoted_cell_comes_back(saved, tmp_path):
    relabel(saved('x,note\n1,"a\n  \nb"\n  \n2,c\n'), path := tmp_path / "out.csv")
    assert path.read_text() == 'x,note,cluster\n1,"a\n  \nb",0\n2,c,0\n'


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_line_breaks_in_cells_come_back_wherever_the_file_is_cut(
    saved, tmp_path, rng, monkeypatch, line_end
):
    monkeypatch.setattr("periclust.io.text._CHUNK_CHARACTERS", 50)
    pieces = ["a", "\r\n", "\n", "\r", "\n  \n", '"', ",", '",\n"']
    notes = ["x" + "".join(rng.choice(pieces, rng.integers(6))) for _ in range(900)]
    rows = [["x", "two\r\nlines", "or\rso"], *([str(i), note, "y"] for i, note in enumerate(notes))]
    quoted = (
        ",".join([x, *('"' + c.replace('"', '""') + '"' for c in cells)]) for x, *cells in rows
    )
    relabel(saved(line_end.join(quoted) + line_end), path := tmp_path / "out.csv")
    with path.open(newline="") as file:
        assert [row[:-1] for row in csv.reader(file)] == rows


def test_dates_before_a_sheets_calendar_become_text(label, tmp_path):
    days = [datetime(1850, 1, 2, 3), datetime(1900, 1, 1, 3), datetime(1901, 1, 1, 3)]
    pq.write_table(pa.table({"x": [1, 2, 3], "at": days}), path := tmp_path / "a.parquet")
    written = [row[1] for row in sheet_rows(label(path, "o.xlsx"))[1:]]
    assert written == ["1850-01-02 03:00:00", "1900-01-01 03:00:00", days[2]]


def test_a_late_word_keeps_a_column_text(label):
    content = "x,n\n" + "1,2\n" * 5000 + "1.5,02\n"
    last = pq.read_table(label(content, "o.parquet")).to_pylist()[-1]
    assert (last["x"], last["n"]) == (1.5, "02")


def test_a_cell_too_long_for_a_sheet_is_not_cut_short(saved, tmp_path):
    with pytest.raises(ValueError, match="row 2 of column 'note'"):
        relabel(saved(f"x,note\n1,a\n2,{'b' * 40_000}\n"), path := tmp_path / "out.xlsx")
    assert not path.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot send itself Ctrl-C there")
def test_ctrl_c_stops_a_query_that_would_not_end(saved, request):
    # A background job starts with Ctrl-C ignored. And as under Polars, waits resume after it.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    signal.siginterrupt(signal.SIGINT, False)
    endless = "SELECT sum(hash(range)) FROM range(1_000_000_000_000_000)"
    with open_table(saved("x\n1\n")) as table:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            table.run(lambda db: db.sql(endless).fetchall())
        assert table.cell(0, 0) == "1"


@pytest.mark.parametrize("n_cells", [8_000_000, 1])
def test_parquet_comes_back_with_every_type_and_zone(label, tmp_path, monkeypatch, n_cells):
    monkeypatch.setattr("periclust.io.parquet._CELLS_PER_BATCH", n_cells)
    n = np.arange(3000)
    frame = pd.DataFrame(
        {
            "x": n.astype(np.float16),
            "at": pd.to_datetime(n * (10**13 + 1), utc=True).tz_convert("America/New_York"),
            "took": pd.to_timedelta(n, "min"),
            "kind": pd.Categorical(["b", "a"] * 1500, ["b", "a"], ordered=True),
            "T": (n % 200).astype(np.uint8),
            "t": pd.array([1, None] * 1500, "Int32"),
        },
        index=pd.Index(n * 2, name="sample"),
    )
    frame.to_parquet(path := tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(label(path, "o.parquet")), frame.assign(cluster=n)
    )
    text = pd.read_csv(label(path, "o.csv.gz"))
    assert text["at"][1] == "1969-12-31 21:46:40.000000001-05:00"
    assert (text["took"][90], text["cluster"].tolist()) == ("01:30:00", n.tolist())


@pytest.mark.parametrize(
    "cell", ["1E5", "1e5", "123456789012345.6789", "0.12345678901234567891", "+1", "1.", "9" * 20]
)
def test_an_unused_number_that_would_change_stays_text(label, cell):
    written = pq.read_table(label(f"x,a,b\n1,{cell},0.1\n2,2.5,1e-05\n", "o.parquet")).to_pydict()
    assert (written["a"], written["b"]) == ([cell, "2.5"], [0.1, 1e-5])


def test_a_sheets_cells_keep_their_types_where_a_column_mixes_them(label, tmp_path):
    cells = [1.234, "1,5", datetime(2024, 1, 2, 3), True, "=1", 7]
    with xlsxwriter.Workbook(
        path := tmp_path / "a.xlsx",
        {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd hh:mm"},
    ) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", *range(6)])
        sheet.write_column(0, 1, ["mixed", *cells])
    assert [row[1] for row in sheet_rows(label(path, "o.xlsx"))[1:]] == cells


def test_pandas_reads_an_output_whose_columns_were_numbered(tmp_path):
    pd.DataFrame(np.eye(2)).to_parquet(path := tmp_path / "a.parquet")
    relabel(path, output := tmp_path / "o.parquet")
    assert list(pd.read_parquet(output)) == ["0", "1", "cluster"]


def test_sparks_stamps_and_intervals_keep_their_values(label, tmp_path):
    end = datetime(9999, 12, 31)
    pq.write_table(
        pa.table({"x": [1], "at": [end]}),
        path := tmp_path / "a.parquet",
        use_deprecated_int96_timestamps=True,
    )
    assert pq.read_table(label(path, "o.parquet"))["at"].to_pylist() == [end]
    duckdb.sql(f"COPY (SELECT 1 AS x, INTERVAL '1 month 2 days 3 s' AS i) TO '{path}'")
    assert "P1M2DT3.0S" in label(path, "o.csv").read_text()


@pytest.mark.parametrize("zone", ["Z", "UTC+02:00", "Mars/Olympus"])
def test_an_unknown_zone_keeps_its_instant(label, tmp_path, zone):
    pq.write_table(
        pa.table({"x": [1], "at": pa.array([0], pa.timestamp("ms", zone))}),
        path := tmp_path / "a.parquet",
    )
    assert "1970-01-01 00:00:00Z" in label(path, "o.csv").read_text()


@pytest.mark.parametrize(
    ("zone", "shown"),
    [("-03:30", "1969-12-31 20:30:00-03:30"), ("+0545", "1970-01-01 05:45:00+05:45")],
)
def test_stamps_with_an_offset_keep_their_clock(label, tmp_path, zone, shown):
    stamps = pa.array([0, None], pa.timestamp("ns", zone))
    pq.write_table(pa.table({"x": [1, 2], "at": stamps}), path := tmp_path / "a.parquet")
    rows = label(path, "o.csv").read_text().splitlines()
    assert [row.split(",")[1] for row in rows] == ["at", shown, ""]


@pytest.mark.skipif(pa.cpp_version_info.major < 21, reason="its Parquet has no string views")
def test_some_rows_of_any_type_can_be_written(tmp_path):
    columns = {
        "x": [1, 2],
        "s": pa.array("ab", pa.string_view()),
        "h": pa.array(list(np.float16([[1], [2]])), pa.list_(pa.float16())),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    with open_table(path) as table:
        points = select_points(table)
        write_table(output := tmp_path / "o.parquet", table, points, {}, only=np.array([1]))
        with pytest.raises(ValueError, match=r"only \.parquet"):
            write_table(tmp_path / "o.csv", table, points, {})
    assert pq.read_table(output).to_pylist() == [{"x": 2, "s": "b", "h": [2]}]
