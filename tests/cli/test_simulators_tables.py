"""Links, conditions and sums in the commands on tables; snapshots; grids."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

from periclust import trajectory

SALT = """x,y,species,r,q,vx,vy
9.5,5,Na,0.1,1,1,0
0.5,5,Cl,0.1,1,2,0
1.5,5,Cl,1.0,0,4,1
5.0,5,Na,2.0,1,8,1
6.0,5,Cl,0.1,1,,1
7.0,5,Na,0.1,1,2,1
"""
ROD = Path(__file__).parent.parent / "inputs" / "simulation" / "rod.data"


@pytest.fixture
def salt(run):
    Path("salt.csv").write_text(SALT)

    def labels(options, command="dbscan"):
        outcome = run(f"{command} salt.csv --col x --col y --box 10 -o labels.npy {options}")
        assert outcome.status == 0, outcome.err
        return np.load("labels.npy").tolist()

    return labels


def test_links_by_type_and_by_radius(salt):
    assert salt("--pair Na,Cl=1") == [0, 0, 1, 2, 2, 2]
    assert salt("--pair Na,Cl=1 --sort-by-size --min-cluster-size 2") == [1, 1, -1, 0, 0, 0]
    assert salt("--pair 1,1=1 --types q") == [0, 0, 1, 2, 2, 2]
    assert salt("--radius r") == [0, 1, 1, 2, 2, 2]
    assert salt("--radius r --eps 0.5") == [0, 1, 1, 1, 1, 1]


def test_types_and_bonds_of_a_simulations_file(run):
    Path("salt.xyz").write_text("3\n\nNa 0 0 0\nCl 0 0 1\nCl 0 0 2\n")
    assert run("dbscan salt.xyz --pair Na,Cl=1 --json").json["sizes"] == [2, 1]
    assert run("dbscan salt.xyz --where species!=Na --radius z --json").json["sizes"] == [2]
    assert run("dbscan", ROD, "--bonds --json").json["n_clusters"] == 1


def test_conditions_means_and_sums(salt):
    options = "--eps 1 --min-samples 1 --mean v --sum q --mass r --clusters c.csv --principal-axes"
    assert salt(f"{options} --where 'q > 0.5' --where x!=7") == [0, 0, -2, 1, 1, -2]
    table = pd.read_csv("c.csv")
    np.testing.assert_allclose(table[["mean_v_x", "mean_v_y", "sum_q"]], [[1.5, 0, 2], [8, 1, 2]])
    np.testing.assert_allclose(table[["axis_1_x", "asphericity"]], 1)
    assert salt("--eps 3 --min-samples 1 --where species==Na") == [0, -2, -2, 0, -2, 0]


def test_other_roles_are_no_coordinates_and_rows_left_out_are_not_missing(run, salt):
    found = run(
        "dbscan salt.csv --radius r --where q>0 --where x<9 --mean v --clusters c.csv --json"
    )
    assert [column["name"] for column in found.json["columns"]] == ["x", "y"]
    assert (found.json["n_points"], found.json["n_skipped"]) == (4, 0)


def test_a_condition_on_time_stamps(run):
    Path("t.csv").write_text("when,x\n31/01/2024 10:00,1\n01/02/2024 10:00,2\n02/02/2024 10:00,3\n")
    assert run("dbscan t.csv --eps 1 --where when>=2024-02-01 --json").json["n_points"] == 2


def test_centres_and_memberships_are_sorted_with_their_clusters(run):
    np.save("x.npy", np.repeat([0.0, 10, 20], [2, 7, 4])[:, None])
    for seed in range(3):
        options = f"-k 3 --seed {seed} --sort-by-size --memberships -o x.csv --json"
        found, table = run(f"cmeans x.npy {options}").json, pd.read_csv("x.csv")
        assert found["sizes"] == [7, 4, 2]
        np.testing.assert_allclose(found["centers"], [[10], [20], [0]], atol=1e-3)
        assert (table.filter(like="membership").to_numpy().argmax(1) == table.cluster).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pair Na,K=1", "no type 'K' to link; the types are Cl, Na"),
        ("--pair Na=1", "A,B=DISTANCE"),
        ("--pair Na,Cl=1 --eps 1", "takes the place"),
        ("--radius size", "no column 'size'"),
        ("--radius r --min-samples 3", "leave out --min-samples"),
        ("--bonds", "needs a file with bonds"),
        ("--eps 1 --mean w", "no column 'w'"),
        ("--eps 1 --mean species", "holds no numbers"),
        ("--eps 1 --mean x --box 10 --col x", "wraps around"),
        ("--eps 1 --where q6>1", "no column 'q6'"),
        ("--eps 1 --where q>5", "no row has q>5"),
        ("--eps 1 --where species>Na", "only == and !="),
        ("--eps 1 --where 'q>0 or 1=1'", "--where takes a column"),
        ("--eps 1 --where 'q>len(\"x\")'", "the value is none"),
        ("--linking-length 0.2", "every axis wraps"),
    ],
)
def test_a_slip_gets_one_error_and_no_result(run, salt, options, message):
    outcome = run(f"dbscan salt.csv -o labels.csv --clusters c.csv {options}")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["salt.csv"]


def write_snapshot(name, X, velocities, n_files=1, is_swift=False):
    """Dark matter, and five gas particles in the first file."""
    total = np.array([5, len(X), 0, 0, 0, 0], np.uint32)
    for part, rows in enumerate(np.array_split(np.arange(len(X)), n_files)):
        with h5py.File(f"{name}{f'.{part}' * (n_files > 1)}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(
                BoxSize=[50.0] * 3 if is_swift else 50.0,
                NumPart_ThisFile=[5 * (not part), len(rows), 0, 0, 0, 0],
                NumPart_Total=total,
                NumPart_Total_HighWord=0 * total,
                MassTable=[0, 0 if is_swift else 0.25, 0, 0, 0, 0],
                NumFilesPerSnapshot=[n_files] if is_swift else n_files,
                Time=0.5,
            )
            file["PartType1/Coordinates"], file["PartType1/ParticleIDs"] = X[rows], rows + 10
            file["PartType1/Velocities"] = velocities[rows]
            if is_swift:
                file["PartType1/Masses"] = np.full(len(rows), 0.25, ">f4")
            if not part:
                file["PartType0/Coordinates"], file["PartType0/Masses"] = X[:5], np.ones(5)


@pytest.fixture
def halos(rng):
    centers = np.repeat([[49.9, 0.1, 25], [20, 20, 20]], [90, 60], axis=0)
    X = np.vstack([rng.normal(centers, 0.3), rng.uniform(0, 50, (250, 3))])
    return X.astype(np.float32), rng.normal(size=X.shape).astype(np.float32)


@pytest.mark.parametrize(("n_files", "is_swift"), [(1, False), (3, False), (1, True), (2, True)])
def test_a_snapshot_gives_a_catalogue_of_halos(run, halos, n_files, is_swift):
    X, velocities = halos
    write_snapshot("snap", X % 50, velocities, n_files, is_swift)
    file = "snap.hdf5" if n_files == 1 else "snap.1.hdf5"
    options = "--min-cluster-size 20 --mass Masses --mean Velocities --clusters halos.csv --json"
    found, table = (
        run(f"dbscan {file} --linking-length 0.2 {options}").json,
        pd.read_csv("halos.csv"),
    )
    assert found["eps"] == pytest.approx(0.2 * 50 / 400 ** (1 / 3))
    gaps = (X[:, None] - X + 25) % 50 - 25
    labels = connected_components(np.linalg.norm(gaps, axis=2) <= found["eps"])[1]
    assert len(table) == 2
    for halo, own in zip(table.itertuples(), labels == labels[[[0], [90]]], strict=True):
        assert (halo.size, halo.weight) == (own.sum(), own.sum() / 4)
        center, spread = X[own].mean(axis=0) % 50, X[own].var(axis=0).sum() ** 0.5
        assert (halo.center_x, halo.center_y, halo.center_z) == pytest.approx(center, abs=1e-4)
        assert halo.radius_of_gyration == pytest.approx(spread, abs=1e-4)
        assert halo.mean_Velocities_y == pytest.approx(velocities[own, 1].mean(), abs=1e-6)
    for types, n_points in ("gas", 5), ("0,1", 405):
        options = f"--particle-type {types} --linking-length 0.2 --clusters halos.csv --json"
        assert run(f"dbscan {file} {options}").json["n_points"] == n_points
    assert pd.read_csv("halos.csv").weight.sum() == 105


def damage(kind):
    path = Path("snap.1.hdf5")
    if kind == "missing":
        return path.unlink()
    if kind == "cut":
        return path.write_bytes(path.read_bytes()[:-900])
    with h5py.File(path, "a") as file:
        group = file["PartType1"]
        if kind == "of another time":
            file["Header"].attrs["Time"] = 0.6
        elif kind == "not finite":
            group["Coordinates"][7, 1] = np.nan
        else:
            del group["Velocities"]
            if kind == "short":
                group["Velocities"] = np.ones((3, 3))
            elif kind == "unwritten":
                group.create_dataset("Velocities", (200, 3), "f4")
            else:
                layout = h5py.VirtualLayout((200, 3), "f4")
                layout[:] = h5py.VirtualSource("gone.hdf5", "Velocities", (200, 3))
                group.create_virtual_dataset("Velocities", layout)
    return None


@pytest.mark.parametrize(
    "kind", ["missing", "cut", "of another time", "not finite", "short", "unwritten", "virtual"]
)
def test_a_damaged_snapshot_gets_one_error_and_no_result(run, halos, kind):
    write_snapshot("snap", *halos, n_files=2)
    damage(kind)
    outcome = run(
        "dbscan snap.0.hdf5 --linking-length 0.2 --mean Velocities --clusters c.csv -o l.npy"
    )
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "snap.1.hdf5 is" in outcome.err
    assert {path.suffix for path in Path().iterdir()} == {".hdf5"}


def edit(path, **groups):
    """Set attributes by group; None removes one."""
    with h5py.File(path, "a") as file:
        for group, attributes in groups.items():
            own = file.require_group(group).attrs
            own.update({key: value for key, value in attributes.items() if value is not None})
            for key in (key for key, value in attributes.items() if value is None):
                del own[key]


GADGET_4 = {"Git_commit": "unknown", "NumPart_Total_HighWord": None}


@pytest.mark.parametrize(
    ("groups", "periods"),
    [
        ({"Header": GADGET_4, "Config": {"SELFGRAVITY": ""}}, [np.inf] * 3),
        ({"Header": GADGET_4, "Config": {"PERIODIC": "", "LONG_Y_BITS": 1.0}}, [50, 25, 50]),
        ({"Config": {"LONG_X": 4.0, "REFLECTIVE_Z": 2.0}}, [200, 50, np.inf]),
        ({"Header": {"Git_commit": "unknown"}, "Config": {"TWODIMS": ""}}, [50, 50, np.inf]),
        ({"Parameters": {"PeriodicBoundariesOn": 0}}, [np.inf] * 3),
        ({"Parameters": {"InitialConditions:periodic": np.bytes_("0")}}, [np.inf] * 3),
        ({"Header": {"BoxSize": [50, 60, 70], "Dimension": [3]}}, [50, 60, 70]),
        ({"Header": {"BoxSize": 1.0}}, [np.inf] * 3),
    ],
)
def test_the_box_is_the_one_that_the_code_ran_in(run, halos, groups, periods):
    write_snapshot("snap", halos[0] % [50, 25, 50], halos[1])
    edit("snap.hdf5", **groups)
    (frame,) = trajectory.read("snap.hdf5")
    assert frame.box.resolve(3).periods.tolist() == periods


@pytest.mark.parametrize("kind", [np.uint32, np.uint64])
def test_positions_may_be_integers_and_masses_have_other_names(run, halos, kind):
    X = halos[0].astype(float) % 50
    write_snapshot("snap", X, halos[1])
    with h5py.File("snap.hdf5", "a") as file:
        del file["PartType1/Coordinates"]
        file["PartType1/IntCoordinates"] = (X / 50 * np.iinfo(kind).max).astype(kind)
        file.move("PartType0/Masses", "PartType0/Mass")
    (frame,) = trajectory.read("snap.hdf5", particle_type="all")
    np.testing.assert_allclose(frame.positions[5:], X, atol=1e-7)
    run("dbscan snap.hdf5 --particle-type all --linking-length 0.2 --clusters c.csv")
    assert pd.read_csv("c.csv").weight.sum() == frame.masses.sum() == 105


def test_swift_may_leave_a_type_out(run, halos):
    write_snapshot("snap", *halos, is_swift=True)
    edit("snap.hdf5", Header={"NumPart_ThisFile": [0, 400, 0, 0, 0, 0]})
    assert "incomplete" in run("dbscan snap.hdf5 --eps 1").err
    edit("snap.hdf5", Header={"SelectOutput": "Snipshot"})
    assert run("dbscan snap.hdf5 --eps 1 --json").json["n_points"] == 400


@pytest.mark.parametrize("harm", ["it lacks", "never written", "only a part"])
def test_a_virtual_snapshot_is_as_good_as_its_parts(run, halos, harm):
    write_snapshot("snap", *halos, n_files=2, is_swift=True)
    write_snapshot("snap", *halos, is_swift=True)
    name, layout = "PartType1/Coordinates", h5py.VirtualLayout((400, 3), "f4")
    for part in range(2):
        layout[200 * part : 200 * part + 200] = h5py.VirtualSource(
            f"snap.{part}.hdf5", name, (200, 3)
        )
    with h5py.File("snap.hdf5", "a") as file:
        del file[name]
        file.create_virtual_dataset(name, layout)
    whole, split = (run(f"dbscan snap{end}.hdf5 --eps 1 --json").json for end in ("", ".0"))
    assert whole["sizes"] == split["sizes"]
    assert len(list(trajectory.read(*Path().glob("*.hdf5")))) == 1
    with h5py.File("snap.1.hdf5", "a") as file:
        del file[name]
        if harm != "it lacks":
            own = file.create_dataset(name, (200, 3), "f4", chunks=(64, 3))
            own[: 100 * (harm == "only a part")] = 1
    for end in "", ".0":
        error = run(f"dbscan snap{end}.hdf5 --eps 1").err
        assert "snap.1.hdf5 is damaged" in error
        assert harm in error


def test_plain_hdf5_arrays(run, halos):
    with h5py.File("plain.h5", "w") as file:
        file["run/pos"], file["run/vel"], file["steps"] = *halos, [1, 2]
    assert "pick one with --array" in run("dbscan plain.h5 --eps 1").err
    assert run("dbscan plain.h5 --array run/pos --box 50 --eps 1 --json").json["n_clusters"] == 2
    run("dbscan plain.h5 --array run --mean vel --box 50 --eps 1 --clusters c.csv")
    assert pd.read_csv("c.csv").mean_vel_2[1] == pytest.approx(halos[1][90:150, 2].mean())


def test_vortices_in_a_field(run):
    field = np.zeros((6, 8), np.float32)
    field[0, 2], field[3, [7, 0, 1]], field[5, 4:6], field[1, 6] = 3, [3, 3, 6], 9, np.nan
    np.save("w.npy", field)
    options = "--above 2.5 --clusters v.csv -o l.npy --json"
    assert run(f"grid w.npy {options} --periodic 1,0").json["sizes"] == [1, 2, 1, 2]
    assert run(f"grid w.npy {options} --below 9").json["sizes"] == [1, 3]
    extras = "--sort-by-size --min-cluster-size 2 --spacing 2,0.5 --mass value --sum w.npy"
    assert run(f"grid w.npy {options} {extras}").json["sizes"] == [3, 2]
    assert np.load("l.npy")[[0, 3, 5], [2, 7, 4]].tolist() == [0, 1, 2]
    vortex = pd.read_csv("v.csv").iloc[0]
    assert (vortex.cluster, vortex.center_x, vortex.center_y, vortex.sum_w) == (1, 6, 0.125, 12)
    assert "--above or --below" in run("grid w.npy").err
    assert "it is the input" in run("grid w.npy --above 1 -o w.npy").err
    with h5py.File("run.h5", "w") as file:
        file["mask"], file["T"] = field > 5, field
    run("grid run.h5 --array mask --mean T --clusters v.csv")
    assert pd.read_csv("v.csv").mean_T.tolist() == [6, 9]


@pytest.mark.parametrize("axis", [0, -1])
def test_a_vector_field_with_gaps_is_averaged_over_regions(run, axis):
    u = np.array([[1, 9, np.nan, 3], [2, 9, 4, 9]])
    np.savez("run.npz", w=[1, 0, 1, 1], u=np.moveaxis(u, 0, axis))
    run("grid run.npz --array w --mean u --sum u --clusters v.csv")
    table = pd.read_csv("v.csv")[["mean_u_x", "mean_u_y", "sum_u_x"]]
    np.testing.assert_allclose(table, [[2, 5, 4]])


def test_halos_are_followed_through_split_snapshots(run, halos):
    for name in "snap_0", "snap_1":
        write_snapshot(name, *halos, n_files=2)
    options = "--linking-length 0.2 --min-cluster-size 20 --mean Velocities --no-plot -o out --json"
    found = run("trajectory", *sorted(Path().glob("*.hdf5")), options).json
    assert (found["n_frames"], found["n_points"], found["n_clusters"]) == (2, 400, 2)
    assert pd.read_csv("out/tracks.csv").lifetime.tolist() == [2, 2]
    assert "mean_Velocities_z" in pd.read_csv("out/clusters.csv")
