import gzip
import warnings

import ase.io
import MDAnalysis
import numpy as np
import pytest

from periclust import Box
from periclust.trajectory import follow, read

N_ATOMS, N_FRAMES = 24, 3
POSITIONS = np.random.default_rng(0).uniform(1, 9, (N_FRAMES, N_ATOMS, 3))
CELLS = np.array([[20 + frame, 21, 22, 80, 95, 70] for frame in range(N_FRAMES)], float)
FORMATS = ["gro", "xtc", "trr", "dcd", "pdb", "xyz", "lammpstrj"]


def dump(rows, columns="id x y z", bounds="pp pp pp\n0 10\n0 10\n0 10", before=""):
    atoms = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    return (
        f"{before}ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\n"
        f"ITEM: BOX BOUNDS {bounds}\nITEM: ATOMS {columns}\n{atoms}"
    )


def dump_of(positions, cell):
    (lx, _, _), (xy, ly, _), (xz, yz, lz) = ase.cell.Cell.fromcellpar(cell).array
    x_bounds = f"{min(0, xy, xz, xy + xz)} {lx + max(0, xy, xz, xy + xz)}"
    bounds = f"xy xz yz pp pp pp\n{x_bounds} {xy}\n{min(0, yz)} {ly + max(0, yz)} {xz}\n0 {lz} {yz}"
    rows = [(row + 1, *(f"{x:.4f}" for x in point)) for row, point in enumerate(positions)]
    return dump(rows[::-1], bounds=bounds)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One run of eight waters in every format, written by the libraries where they can."""
    folder = tmp_path_factory.mktemp("run")
    universe = MDAnalysis.Universe.empty(N_ATOMS, 8, atom_resindex=np.arange(N_ATOMS) // 3)
    universe.add_TopologyAttr("names", ["OW", "HW1", "HW2"] * 8)
    universe.add_TopologyAttr("resids", range(1, 9))
    universe.load_new(POSITIONS.copy(), dimensions=CELLS)
    with warnings.catch_warnings(action="ignore"):
        for suffix in ("xtc", "trr", "dcd"):
            with MDAnalysis.Writer(str(folder / f"run.{suffix}"), N_ATOMS, multiframe=True) as file:
                for _ in universe.trajectory:
                    file.write(universe.atoms)
        for _ in universe.trajectory:
            universe.atoms.write(folder / "top.gro")
            with (folder / "run.gro").open("a") as file:
                file.write((folder / "top.gro").read_text())
            universe.atoms.write(folder / "top.pdb")  # a writer of many models keeps one cell
            model = (folder / "top.pdb").read_text().removesuffix("END\n")
            with (folder / "run.pdb").open("a") as file:
                file.write(f"MODEL        1\n{model}ENDMDL\n")
    images = [
        ase.Atoms("OHH" * 8, x, cell=c, pbc=True) for x, c in zip(POSITIONS, CELLS, strict=True)
    ]
    ase.io.write(folder / "run.xyz", images)
    (folder / "run.lammpstrj").write_text("".join(map(dump_of, POSITIONS, CELLS)))
    return folder


def assert_is_the_run(frames, rows=slice(None)):
    for frame, positions, cell in zip(frames, POSITIONS, CELLS, strict=True):
        np.testing.assert_allclose(frame.positions, positions[rows], atol=0.006)
        expected = ase.cell.Cell.fromcellpar(cell).array
        np.testing.assert_allclose(frame.box.resolve(3).vectors, expected, atol=0.01)


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_gives_every_frame_with_its_own_cell(folder, suffix):
    path = folder / f"run.{suffix}"
    assert_is_the_run(read(path))
    assert_is_the_run(
        read(folder / "top.gro", path, select="name OW", frames=slice(-3, None)), slice(0, None, 3)
    )
    assert [frame.number for frame in read(path, path, frames=slice(1, None, 2))] == [1, 3, 5]
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize("suffix", ["gro", "pdb", "xyz", "lammpstrj"])
def test_text_as_people_save_it(folder, saved, suffix):
    text = (folder / f"run.{suffix}").read_bytes()
    variants = [
        text.replace(b"\n", b"\r\n"),
        text + b"\n\n\n",
        text.rstrip(),
        b"\xef\xbb\xbf" + text,
    ]
    for variant in variants:
        assert_is_the_run(read(saved(variant, f"My Run.{suffix.upper()}")))
    assert_is_the_run(read(saved(gzip.compress(text), f"run.{suffix}.gz")))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_cut_anywhere_in_a_frame_names_that_frame(folder, saved, suffix):
    whole = (folder / f"run.{suffix}").read_bytes()
    frame_length = len(whole) // 4
    for n_lost in (*range(8, frame_length, frame_length // 25), 12):
        numbers = []
        with pytest.raises(ValueError, match=f"frame 2 of .*cut.{suffix}: the file is cut short"):
            numbers.extend(frame.number for frame in read(saved(whole[:-n_lost], f"cut.{suffix}")))
        assert numbers == [0, 1]
    assert len(list(read(saved(whole[:-50], f"cut.{suffix}"), frames=slice(2)))) == 2


@pytest.mark.parametrize("suffix", ["gro", "xtc", "trr", "xyz", "lammpstrj"])
def test_a_file_cut_in_a_header_names_that_frame(folder, saved, suffix):
    whole = (folder / f"run.{suffix}").read_bytes()
    for n_kept in (1, 4, 20, 60):
        with pytest.raises(ValueError, match=r"frame 3 of .*: the file is cut short"):
            list(read(saved(whole + whole[:n_kept], f"cut.{suffix}")))


def test_a_pdb_cell_above_all_models_holds_for_each(folder, saved):
    lines = (folder / "run.pdb").read_text().splitlines(keepends=True)
    cell = next(line for line in lines if line.startswith("CRYST1"))
    text = cell + "".join(line for line in lines if not line.startswith("CRYST1"))
    boxes = [frame.box for frame in read(saved(text, "run.pdb"))]
    assert boxes == [Box.from_lengths_angles(*CELLS[0])] * 3


def test_lammps_bounds_are_not_the_cell(saved):
    text = dump([(1, 0.5, 0.5, 0.5)], "id xs ys zs", "xy xz yz pp pp pp\n0 13 3\n0 8 0\n0 6 0")
    (frame,) = read(saved(text, "dump.1000"))
    assert frame.box == Box.from_vectors([(10, 0, 0), (3, 8, 0), (0, 0, 6)])
    assert frame.positions.tolist() == [[6.5, 4, 3]]


def test_a_dump_keeps_its_origin_open_axes_units_and_time(saved):
    before = "ITEM: UNITS\nnano\nITEM: TIME\n2.5\n"
    (frame,) = read(saved(dump([(1, 0, 0, 1)], bounds="pp fs pp\n-5 5\n0 1\n1 3", before=before)))
    assert frame.box == Box.from_vectors(np.diag([10, 1, 2]), [True, False, True], [-5, 0, 1])
    assert (frame.time, frame.units.length, frame.units.time) == (2.5, "nm", "ns")


@pytest.mark.parametrize(("row", "columns"), [((1, 1, 1, 0), "id x y z"), ((1, 1, 1), "id x y")])
def test_a_flat_run_does_not_percolate_through_its_thin_cell(saved, row, columns):
    path = saved(dump([row], columns, "pp pp pp\n0 10\n0 10\n-0.5 0.5"))
    assert next(follow(read(path), 1.5)).clusters.shapes.percolation.tolist() == [0]


def test_a_dump_without_ids_is_followed_only_on_request(saved):
    path = saved(dump([(1, 1, 1)], "x y z") * 2)
    with pytest.raises(ValueError, match="without an id column"):
        list(read(path))
    assert len(list(read(path, same_order=True))) == 2


def test_molecules_types_and_masses_of_a_dump(saved):
    rows = [(4, 0, 1, 2, 8), (2, 7, 2, 3, 4), (3, 0, 1, 2, 6), (1, 7, 1, 2, 1)]
    path = saved(dump([(*row, 1, 1) for row in rows], "id mol type mass x y z"))
    clusters = next(follow(read(path, by="molecule"), 1)).clusters
    assert (clusters.labels.tolist(), clusters.sizes.tolist()) == ([0, 0, 1, 2], [1, 1, 1])
    assert clusters.shapes.center[0, 0] == pytest.approx(2.8)
    (frame,) = read(path, select="type 2 or (resid 0 and id 4)", masses={1: 5, 2: 9})
    assert (frame.ids.tolist(), frame.masses.tolist()) == ([2, 4], [9, 5])


def test_masses_are_never_guessed_unasked(folder):
    def masses(name, **options):
        found = next(read(folder / name, **options)).masses
        return found if found is None else found[:2].round().tolist()

    assert masses("run.gro") is masses("run.xyz", masses="equal") is None
    assert masses("run.gro", masses="guess") == masses("run.xyz") == [16, 1]
    with pytest.raises(ValueError, match="no mass for 'HW1'"):
        masses("run.gro", masses={"OW": 16})


@pytest.mark.parametrize("suffix", ["xtc", "xyz"])
def test_a_selection_by_position_is_made_in_each_frame(folder, suffix):
    frames = read(folder / f"run.{suffix}", select="prop z > 5")
    expected = [(np.flatnonzero(positions[:, 2] > 5) + 1).tolist() for positions in POSITIONS]
    assert [frame.ids.tolist() for frame in frames] == expected


def test_a_selection_by_distance_reaches_across_the_seam(saved):
    path = saved(dump([(1, 0.5, 1, 1), (2, 9.5, 1, 1), (3, 5, 1, 1)]))
    assert next(read(path, select="around 2 id 1")).ids.tolist() == [2]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent.gro", {}, "no such file"),
        ("run.gro", {"select": "name XX"}, "matches no atom"),
        ("run.gro", {"select": "nam OW"}, "cannot select 'nam OW'"),
        ("run.xyz", {"select": "resname SOL"}, "the file gives its atoms no resnames"),
        ("run.gro", {"by": "molecule"}, "group by residue"),
        ("run.xtc", {"by": "residue"}, "which residue"),
        ("run.xyz", {"by": "residue"}, "which residue"),
        ("run.gro", {"frames": slice(9, None)}, "has 3 in all"),
        ("run.gro", {"frames": slice(0, 2, 0)}, "at least 1"),
    ],
)
def test_bad_requests_are_named(folder, name, options, message):
    with pytest.raises(ValueError, match=message):
        list(read(folder / name, **options))


def test_a_run_may_start_without_atoms(saved):
    frames = read(saved(dump([]) + dump([(4, 1, 1, 1)])), select="id 4")
    assert [step.clusters.sizes.tolist() for step in follow(frames, 1)] == [[], [1]]


def test_a_table_is_not_a_trajectory(saved):
    with pytest.raises(ValueError, match="it is not GRO, XTC"):
        list(read(saved("x,y\n1,2\n", "points.csv")))


def test_a_topology_gives_a_dump_its_bonds_and_masses(saved):
    topology = saved(
        "title\n\n3 atoms\n1 bonds\n1 atom types\n1 bond types\n\nMasses\n\n1 12\n\nAtoms\n\n"
        "2 1 1 0 0 0 0\n3 2 1 0 0 0 0\n1 1 1 0 0 0 0\n\nBonds\n\n1 1 1 2\n",
        "run.data",
    )
    path = saved(dump([(3, 6, 1, 1), (1, 1, 1, 1), (2, 3, 1, 1)]))
    shapes = next(follow(read(topology, path, by="molecule"), 1)).clusters.shapes
    assert (shapes.weight.tolist(), shapes.center[:, 0].tolist()) == ([24, 12], [2, 6])


def test_a_topology_must_fit(folder, saved):
    with pytest.raises(ValueError, match="1 atoms, but the topology has 24"):
        list(read(folder / "top.gro", saved(dump([(1, 1, 1, 1)]))))


def test_the_comment_of_a_plain_xyz_file_is_free_text(tmp_path):
    (path := tmp_path / "a.xyz").write_text("1\n===== frame =====\nC 1 2 3\n")
    assert next(read(path)).positions.tolist() == [[1, 2, 3]]
