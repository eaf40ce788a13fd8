import bz2
import gzip
import lzma
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

CLEAN = "speed,place,wdir\n1.5,Café Nord,350\n1.25,Süd,10\n7.5,Ost,1200\n"
POINTS = [[1.5, 350], [1.25, 10], [7.5, 1200]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)

RESAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": '  speed place  wdir\n 1.5 "Café Nord" 350\n1.25  Süd   10\n 7.5  Ost 1200\n',
    "savetxt": "# made by hand today\n# speed wdir\n1.5 350\n1.25 10\n# a pause\n7.5 1.2e3\n",
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "mixed lines": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "blank lines": CLEAN.replace("\n7.5", "\n\n   \n7.5") + "\n\n",
    "empty rows at the end": CLEAN + ",,\n,,\n",
    "title": "Wind, by station\n\n" + CLEAN,
    "padded title": "Wind report,,\nSource:,mast,7\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "letter case": " SPEED ,Place,WDir\n" + BODY,
    "line break in a cell": CLEAN.replace("Café Nord", '"Café\nNord, 2"'),
    "bars in every row": HEADER + "\n1.5,a|b,350\n1.25,c|d,10\n7.5,e|f,1200\n",
    "row numbers": ",speed,wdir\n0,1.5,350\n1,1.25,10\n2,7.5,1200\n",
    "earlier labels": "speed,wdir,cluster\n1.5,350,0\n1.25,10,0\n7.5,1200,-1\n",
    "totals": "place,speed,wdir\nA,1.5,350\nB,1.25,10\nC,7.5,1200\nTotal,10.25,1560\n",
    "totals under numbers": CLEAN + "Total,,1560\n",
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows encoding": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_resaved_text_gives_the_clean_points(load, content):
    assert load(content).X.tolist() == POINTS
    assert load(content, "speed", "wdir").X.tolist() == POINTS


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2.5\n3.5,4.5\n",
        "1,5;2,5\n3,5;4,5\n",
        "1,5\t2,5\n3,5\t4,5\n",
        "1,5 2,5\n3,5 4,5\n",
        "a;b\n1,5;2,5\n3,5;4,5\n",
        "T, C;p, hPa\n1,5;2,5\n3,5;4,5\n",
        "x y\n1.5 2.5\n3.5 4.5\n",
        "x y\n1,5 2,5\n3,5 4,5\n",
        "date x y\n2024-01-01 1.5 2.5\n2024-01-02 3.5 4.5\n",
        "#WDIR WSPD\n#degT m/s\n1.5 2.5\n3.5 4.5\n",
        "tag;x;y\n# one;1,5;2,5\n#ff0000;3,5;4,5\n",
        "# positions\n1.5 2.5\n3.5 4.5\n",
        "2\n1.5 2.5\n3.5 4.5\n",
        "0,1\n1.5,2.5\n3.5,4.5\n",
        ",0,1\n0,1.5,2.5\n1,3.5,4.5\n",
        "E,N\n1.5,2.5\n3.5,4.5\n",
        "10m_wind,2m temp\n1.5,2.5\n3.5,4.5\n",
    ],
)
def test_tables_of_numbers_alone(load, content):
    points = load(content)
    assert points.X.tolist() == [[1.5, 2.5], [3.5, 4.5]]
    assert points.n_skipped == 0


@pytest.mark.parametrize("content", ["wind dir\n1,5\n2,5\n", "1.5\n2.5\n", "wind dir\n1.5\n2.5"])
def test_one_column(load, content):
    assert load(content).X.tolist() == [[1.5], [2.5]]


def test_a_word_does_not_split_one_column_at_its_decimal_commas(load):
    assert load("v\n1,5\ncalm\n2,5\n3,5\n", na=("calm",)).X.tolist() == [[1.5], [2.5], [3.5]]


@pytest.mark.parametrize("first", ["NA,NA", ",", "1,", "nan,2"])
def test_a_gap_in_the_first_row_does_not_make_it_a_header(load, first):
    assert load(f"{first}\n1,2\n3,4\n").used.tolist() == [False, True, True]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["T (°C)", "Größe", "v (µm)", "São Paulo"])
def test_a_few_letters_are_decoded_rightly(load, name, encoding):
    assert load(f"{name};b\n1;2\n".encode(encoding)).names == [name, "b"]


def test_options_override_the_layout(load):
    assert load("2019,2020\n1,2\n3,4\n", "2020", header=1).X.tolist() == [[2], [4]]
    assert load("0,1\n1.5,2.5\n", header=0).X.tolist() == [[0, 1], [1.5, 2.5]]
    assert load("1,5\n2,5\n", separator=";").X.tolist() == [[1.5], [2.5]]
    assert load("ż\n1\n".encode("cp1250"), encoding="cp1250").names == ["ż"]


def test_rows_beyond_the_sample_keep_their_places(load):
    rows = [f"{i},{i}" for i in range(400_000)]
    rows[350_000] = ","
    points = load("a,b\n" + "\n".join(rows) + "\n,\n")
    assert np.array_equal(points.X[:, 1], np.flatnonzero(points.used))
    assert (len(points.used), points.n_skipped) == (400_000, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "'3,4,5' does not split into 2"),
        ('a,b\n1,2\n3,"4\n6,7\n8,9\n', "quotes"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n1 2 3\n", "does not split into 3"),
        ('"x" "y"\n"1" 1.5 2.5\n"2" 3.5 4.5\n', "2 names for 3 columns"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:30], "cannot read"),
    ],
)
def test_broken_text_is_refused(load, content, message):
    with pytest.raises(ValueError, match=message):
        load(content)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.npy", "a.npz"])
def test_a_file_that_is_not_what_its_name_says(load, saved, tmp_path, name):
    with pytest.raises(ValueError, match=f"cannot read .*{name}: No such file"):
        load(tmp_path / name)
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        load(saved(CLEAN, name))


def test_zip(load, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    assert load(path).X.tolist() == POINTS


def test_parquet_path_is_no_pattern(load, tmp_path):
    folder = tmp_path / "year=2024"
    folder.mkdir()
    pd.DataFrame({"x": [9.0]}).to_parquet(folder / "it's 1.parquet")
    frame = pd.DataFrame(POINTS, columns=["speed", 'w"dir'], index=[5, 9, 2])
    frame.to_parquet(path := folder / "it's [1].parquet")
    assert load(path).X.tolist() == POINTS


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "f2"])
def test_npy(load, tmp_path, dtype):
    np.save(path := tmp_path / "a.npy", np.asfortranarray([*POINTS, [np.nan, 1]], dtype=dtype))
    assert load(path).X.tolist() == POINTS
    assert load(path, "1").X.tolist() == [[350], [10], [1200], [1]]


def test_npz_and_records(load, tmp_path):
    speed, wdir = np.transpose(POINTS)
    np.savez(path := tmp_path / "a.npz", speed=speed, place=["a", "b", "c"], wdir=wdir)
    assert load(path).X.tolist() == POINTS
    np.save(records := tmp_path / "a.npy", np.rec.fromarrays([wdir, speed], names="wdir,speed"))
    assert load(records, "speed", "wdir").X.tolist() == POINTS
    np.savez(path, points=POINTS, box=1.0)
    with pytest.raises(ValueError, match="--array"):
        load(path)
    assert load(path, sheet="points").X.tolist() == POINTS


def test_excel(load, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("wind")
        sheet.write("B1", "Wind report")
        sheet.write_row("B3", ["speed", "wdir", "time", "note"])
        stamp = book.add_format({"num_format": "d/m/yy h:mm"})
        for i, row in enumerate(POINTS):
            sheet.write_row(3 + i, 1, row)
            sheet.write(3 + i, 3, datetime(2024, 1, 2, 6 * i, 0), stamp)
            sheet.write(3 + i, 4, 'say "hi",\nthen go')
            sheet.write(3 + i, 5, i / 2, book.add_format({"num_format": "[h]:mm"}))
    assert load(path).X.tolist() == POINTS
    assert load(path, "5:day").X.ravel().tolist() == [0, 12, 0]
    assert load(path, "time:week").X.ravel().tolist() == [1, 1.25, 1.5]
    with pytest.raises(ValueError, match=r"sheets are \['empty', 'wind'\]"):
        load(path, sheet="rain")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ('"wind\nspeed","dir\n(deg)"\n1,2\n3,4\n', ["wind\nspeed", "dir\n(deg)"]),
        ('speed,"dir\r\n""true"""\r\n1,2\r\n3,4\r\n', ["speed", 'dir\r\n"true"']),
        ('"A title\nof two lines";\nx;y\n1;2\n3;4\n', ["x", "y"]),
        ('x;y;note\n1;2;"a b\nc d\ne f"\n3;4;"a b\nc d\ne f"\n', ["x", "y"]),
        ('disc,x,y\n5" wide,1,2\n7",3,4\n', ["x", "y"]),
    ],
)
def test_line_breaks_in_quotes_do_not_end_a_row(load, content, names):
    points = load(content)
    assert (points.names, points.X.tolist()) == (names, [[1, 2], [3, 4]])


def test_long_cells_are_read_up_to_the_limit_of_a_row(load):
    assert load(f"x,shape\n1,{'a' * 200_000}\n2,b\n").X.tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="over 2,000,000 bytes"):
        load(f'x,shape\n1,"{"a" * 2_100_000}"\n2,b\n')


def test_damage_inside_a_parquet_file_is_named(load, tmp_path):
    pd.DataFrame({"x": np.arange(1e4)}).to_parquet(path := tmp_path / "a.parquet")
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + b"\xff" * 2000 + whole[2008:])
    with pytest.raises(ValueError, match=r"cannot read .*a\.parquet"):
        load(path)


def test_parquet_names_that_differ_in_case_alone(load, tmp_path):
    columns = {"nested": [{"t": 0, "u": [1]}], "T": [300.0], "t": [2.0]}
    pd.DataFrame(columns).to_parquet(path := tmp_path / "a.parquet")
    assert load(path, "t", "T").X.tolist() == [[2, 300]]


def test_a_hidden_sheet_is_read_only_by_name(load, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        hidden, shown = book.add_worksheet("lookup"), book.add_worksheet()
        hidden.write_column(0, 0, ["x", 1])
        shown.write_column(0, 0, ["x", 2])
        shown.activate()
        hidden.hide()
    assert (load(path).X.item(), load(path, sheet="lookup").X.item()) == (2, 1)


def test_a_row_of_unknown_units_is_named_and_can_be_skipped(load):
    content = "speed,wdir\nfurlongs,rhumbs\n1,2\n3,4\n5,6\n"
    with pytest.raises(ValueError, match=r"row 1 of column 'speed' holds 'furlongs'.*a unit"):
        load(content)
    assert load(content, na=("furlongs", "rhumbs")).used.tolist() == [False, True, True, True]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_wide_table_keeps_its_columns_in_order(load, tmp_path, rng, name):
    frame = pd.DataFrame(rng.integers(99, size=(3, 230)) / 4).add_prefix("v")
    frame.insert(150, "word", "a")
    getattr(frame, f"to_{name[2:]}")(tmp_path / name, index=False)
    assert np.array_equal(load(tmp_path / name).X, frame.drop(columns="word"))


def test_a_word_far_down_a_column_is_not_missed(load):
    with pytest.raises(ValueError, match="row 5001 of column 'x' holds 'calm'"):
        load("x\n" + "1\n" * 5000 + "calm\n")
