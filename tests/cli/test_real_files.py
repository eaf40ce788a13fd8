"""Public files give their known counts, and exports the labels of a copy cleaned with pandas."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("file", "options", "n_clusters"),
    [
        ("particles/cosmo32768.npy", "--box 1 --eps 0.01 --min-samples 1", 9580),
        ("particles/cosmo32768.npy", "--eps 0.01 --min-samples 1", 9600),
        (
            "particles/earthquakes-23k.csv",
            "--col Longitude:-180..180 --col Latitude --eps 1.5 --min-samples 10",
            107,
        ),
        ("angles/SARS_CoV_2.csv", "--box rad --eps 0.3 --min-samples 10", 3),
    ],
)
def test_known_counts(run, data, file, options, n_clusters):
    assert run("dbscan", data / file, options, "--json").json["n_clusters"] == n_clusters


def inmet(path):
    frame = pd.read_csv(path, sep=";", decimal=",", skiprows=8, encoding="cp1252")
    return frame["Hora UTC"].str[:2].astype(int), frame.iloc[:, 16], frame.iloc[:, 18]


def air_quality(path):
    frame = pd.read_csv(path, sep=";", decimal=",").dropna(subset="Date").replace(-200, np.nan)
    return frame["Time"].str[:2].astype(int), frame["T"], frame["RH"]


def beijing(path):
    frame = pd.read_csv(path)
    names = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
    return frame["wd"].map({n: 22.5 * i for i, n in enumerate(names.split())}), frame["WSPM"]


def tmy(path):
    frame = pd.read_csv(path, skiprows=1).replace(-9900, np.nan)
    return frame["Time (HH:MM)"].str[:2].astype(int) % 24, frame["Hvis (m)"]


def earthquakes(path):
    frame = pd.read_csv(path)
    when = pd.to_datetime(frame["Date"], format="mixed", utc=True).dt
    hours = when.hour + when.minute / 60 + when.second / 3600
    return (when.day_of_year - 1 + hours / 24) / (365 + when.is_leap_year), frame["Latitude"]


EXPORTS = {
    "exports/inmet_morrinhos_2026.CSV": (
        inmet,
        ["hora utc:day", "16:deg", "18"],
        "24,360,open",
        3624,
    ),
    "exports/AirQualityUCI.csv": (air_quality, ["Time:day", "T", "RH"], "24,open,open", 9357),
    "exports/beijing_dongsi.csv": (beijing, ["wd", "WSPM"], "360,open", 35064),
    "exports/tmy3_703165TY.csv": (tmy, ["Time (HH:MM):day", "Hvis (m)"], "24,open", 8760),
    "particles/earthquakes-23k.csv": (earthquakes, ["Date:year", "Latitude"], "1,open", 23412),
}


@pytest.mark.parametrize("file", EXPORTS)
def test_exports_equal_their_cleaned_copies(run, data, file):
    clean, columns, box, n_rows = EXPORTS[file]
    np.save("clean.npy", np.column_stack(clean(data / file)))
    fit = "--scale auto --eps 0.11 --min-samples 4"
    assert run("dbscan clean.npy -o expected.npy --box", box, fit).status == 0

    options = [f"--col '{column}'" for column in columns]
    found = run("dbscan", data / file, *options, fit, "--na -200 --na -9900 -o out.csv --json").json
    assert found["n_points"] + found["n_skipped"] == n_rows
    assert found["n_clusters"] > 1
    assert np.array_equal(pd.read_csv("out.csv")["cluster"].fillna(-2), np.load("expected.npy"))
