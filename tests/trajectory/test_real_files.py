"""The files that MDAnalysis and ASE ship, against readers that share no code with ours."""

import warnings
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import ase.io
import numpy as np
import pytest
from scipy.spatial import KDTree

from periclust import Box
from periclust.errors import InputError
from periclust.io.simulation import is_simulation, read_frame
from periclust.trajectory import cluster_frame, follow, read

chemfiles = pytest.importorskip("chemfiles")
if (_TESTS := find_spec("MDAnalysisTests")) is None:
    pytest.skip("MDAnalysisTests is not installed", allow_module_level=True)
DATA = Path(_TESTS.origin).parent / "data"

pytestmark = pytest.mark.filterwarnings("ignore")


def nearest_distances(positions, vectors):
    """Of the atoms nearest to a face, where a wrong cell shows, among all the images."""
    fractions = np.linalg.solve(vectors.T, np.asarray(positions, float).T).T % 1
    images = fractions + np.array(list(product((0, -1, 1), repeat=3)))[:, None]
    rows = np.minimum(fractions, 1 - fractions).min(axis=1).argsort()[:40]
    images = images.reshape(-1, 3)
    if len(positions) > 2000:
        images = images[(np.abs(images - 0.5) < 0.7).all(axis=1)]
    tree = KDTree(images @ vectors, balanced_tree=False)
    return rows, tree.query(fractions[rows] @ vectors, 2)[0][:, 1]


def assert_same_neighbours(frame, positions, vectors):
    rows, expected = nearest_distances(positions, np.asarray(vectors, float))
    found = np.partition(frame.box.pairwise(frame.positions[rows], frame.positions), 1)[:, 1]
    np.testing.assert_allclose(found, expected, atol=2e-4)


def by_chemfiles(format=""):
    def reader(path):
        with chemfiles.Trajectory(str(path), "r", format) as file:
            frame = file.read_step(file.nsteps - 1)
            return frame.positions.copy(), frame.cell.matrix.T.copy()

    return reader


def by_ase(format):
    def reader(path):
        atoms = ase.io.read(path, ":", format)[-1]
        return atoms.positions, atoms.cell.array

    return reader


def by_freud(path):
    import freud
    import gsd.hoomd

    with gsd.hoomd.open(path) as frames:
        frame = frames[-1]
    return frame.particles.position, freud.Box.from_box(frame.configuration.box).to_matrix().T


def by_last_line(path):
    numbers = np.array(" ".join(path.read_text().splitlines()[2:]).split(), float)
    return numbers[:-6].reshape(-1, 3), ase.cell.Cell.fromcellpar(numbers[-6:]).array


REAL = {
    "martini_dppc_chol_bilayer.gro": by_chemfiles(),
    "dppc_vesicle_hg.gro": by_chemfiles(),
    "cobrotoxin.xtc": by_chemfiles(),
    "adk_oplsaa.xtc": by_chemfiles(),
    "cobrotoxin.trr": by_chemfiles(),
    "adk_oplsaa.trr": by_chemfiles(),
    "cobrotoxin.tpr": by_chemfiles(),
    "adk_oplsaa.tpr": by_chemfiles(),
    "cobrotoxin_dry_neutral_0.pdb": by_chemfiles(),
    "1hvr.pdb": by_chemfiles(),
    "tip125_tric_C36.dcd": by_chemfiles(),
    "SiN_tric_namd.dcd": by_chemfiles(),
    "watdyn.dcd": by_chemfiles(),
    "lammps/ifabp_apo_100mM.dcd": by_chemfiles(),
    "Amber/bala.ncdf": by_chemfiles("Amber NetCDF"),
    "Amber/tz2.truncoct.nc": by_chemfiles(),
    "Amber/parmed_ala2_solv.rst7": by_last_line,
    "coordinates/new_hexane.arc": by_chemfiles(),
    "1ubq-less-optional.mmtf": by_chemfiles(),
    "lammps/chain_dump_1.lammpstrj": by_ase("lammps-dump-text"),
    "lammps/albite_triclinic.dump": by_ase("lammps-dump-text"),
    "lammps/image_vf.data": by_ase("lammps-data"),
    "lammps/albite_triclinic.data": by_ase("lammps-data"),
    "lammps/cnt-hexagonal-class1.data": by_chemfiles("LAMMPS Data"),
    "example_bonds.gsd": by_freud,
    "dlpoly/CONFIG": by_ase("dlp4"),
    "dlpoly/HISTORY": by_ase("dlp-history"),
}


@pytest.mark.parametrize("name", REAL)
def test_neighbours_equal_those_of_an_independent_reader(name):
    if name.endswith(".tpr"):
        pytest.importorskip("MDAnalysis", "2.10")  # the first to read its positions
    if name == "lammps/albite_triclinic.data":
        pytest.importorskip("ase", "3.27")  # older ones fail on its atoms' ids
    assert is_simulation(DATA / name)
    (frame,) = read(DATA / name, frames=slice(-1, None))
    assert_same_neighbours(frame, *REAL[name](DATA / name))


@pytest.fixture(scope="module", params=["tip125_tric_C36.dcd", "watdyn.dcd"])
def water(request):
    """In a tilted cell that is turned out of the standard orientation, and in a cube."""
    positions, vectors = by_chemfiles()(DATA / request.param)
    return ase.Atoms("OHH" * (len(positions) // 3), positions, cell=vectors, pbc=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.extxyz", {}),
        ("POSCAR", {"direct": True}),
        ("CONTCAR", {"direct": False}),
        ("XDATCAR", {}),
        ("geometry.in", {"format": "aims"}),
        ("a.traj", {}),
        ("CONFIG", {"format": "dlp4"}),
        ("a.data", {"format": "lammps-data", "atom_style": "full", "masses": True}),
    ],
)
def test_real_atoms_in_the_formats_that_ase_writes(tmp_path, water, name, options):
    if name == "XDATCAR":
        water = water[water.numbers.argsort(kind="stable")]
    ase.io.write(tmp_path / name, [water] if name == "XDATCAR" else water, **options)
    assert is_simulation(tmp_path / name)
    assert_same_neighbours(next(read(tmp_path / name)), water.positions, water.cell.array)


@pytest.mark.parametrize("name", ["a.mol2", "a.arc", "a.ncrst", "a.pdb"])
def test_real_atoms_in_the_formats_that_chemfiles_writes(tmp_path, water, name):
    vectors, turn = water.cell.standard_form()
    frame = chemfiles.Frame()
    frame.cell = chemfiles.UnitCell(water.cell.lengths(), water.cell.angles())
    for atom in water:
        frame.add_atom(chemfiles.Atom(atom.symbol), turn @ atom.position)
    frame.add_bond(0, 1)
    frame["name"] = "water"
    with chemfiles.Trajectory(str(tmp_path / name), "w") as file:
        file.write(frame)
    found = next(read(tmp_path / name))
    rows, expected = nearest_distances(water.positions @ turn.T, vectors.array)
    distances = np.partition(found.box.pairwise(found.positions[rows], found.positions), 1)[:, 1]
    np.testing.assert_allclose(distances, expected, atol=0.005)  # of three decimals


def test_no_two_oxygens_of_charmm_overlap():
    files = DATA / "tip125_tric_C36.psf", DATA / "tip125_tric_C36.dcd"
    for step in follow(read(*files, select="name OH2"), 2.4):
        assert step.clusters.sizes.tolist() == [1] * 125


@pytest.mark.parametrize("name", ["tip125_tric_C36.dcd", "tilted.gsd"])
def test_a_cell_that_mdanalysis_has_misread_is_not_taken(name):
    import MDAnalysis

    folder = (
        DATA if name.endswith("dcd") else Path(__file__).parent.parent / "inputs" / "simulation"
    )
    with pytest.raises(InputError, match=r"use trajectory\.read"):
        Box.of(MDAnalysis.Universe(str(folder / name)))


def test_a_protein_across_the_faces_is_whole_along_its_bonds():
    import MDAnalysis

    files = DATA / "adk_oplsaa.tpr", DATA / "adk_oplsaa.xtc"
    protein = MDAnalysis.Universe(*files).select_atoms("protein")
    (frame,) = read(*files, select="name CA", by="molecule", frames=slice(1))
    protein.positions = next(read(files[1])).positions[protein.ix]
    protein.unwrap()
    shapes = cluster_frame(frame, 1).shapes
    expected = protein.select_atoms("name CA").radius_of_gyration()
    assert shapes.radius_of_gyration.tolist() == pytest.approx([expected], rel=1e-5)


def test_a_tube_that_is_bonded_to_its_image_percolates():
    for select in (None, "id 1 2"):
        (frame,) = read(DATA / "lammps/cnt-hexagonal-class1.data", select=select, by="molecule")
        assert cluster_frame(frame, 0.1).shapes.percolation.tolist() == [1]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Amber/ache.mdcrd", "text trajectory of Amber"),
        ("adk.psf", "topology without positions"),
        ("trzfile.trz", "cannot be read as TRZ"),
        ("5KIH.mmtf.gz", "models of this MMTF file"),
        ("lammps/spce_no_coords.lammpstrj.bz2", "no full set of coordinates"),
        ("empty.dcd", "is empty"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        read_frame(DATA / name, 0)


def test_an_unchecked_format_needs_a_right_angled_cell(tmp_path):
    import MDAnalysis

    atoms = MDAnalysis.Universe(DATA / "pdbqt_inputpdbqt.pdbqt").atoms[:5]
    atoms.dimensions = [20, 30, 40, 90, 90, 90]
    atoms.write(tmp_path / "a.pdbqt")
    found = read_frame(tmp_path / "a.pdbqt", None)
    assert found.box == Box.from_lengths_angles(*atoms.dimensions.tolist())
    assert "PDBQT is read by MDAnalysis, and is not checked" in " ".join(found.notes)
    atoms.dimensions = [20, 30, 40, 90, 90, 70]
    atoms.write(tmp_path / "a.pdbqt")
    with pytest.raises(InputError, match="PDBQT is read only with a right-angled cell"):
        read_frame(tmp_path / "a.pdbqt", None)


def test_every_small_file_is_read_or_refused():
    n_read = 0
    for path in DATA.rglob("*"):
        if path.suffix in (".xvg", ".dat", ".npy", ".txt", ".py"):
            assert not is_simulation(path)
        elif path.is_file() and path.stat().st_size < 8000 and is_simulation(path):
            with warnings.catch_warnings(action="error"):
                try:
                    found = read_frame(path, 0)
                except InputError:
                    continue
            assert len({len(values) for values in found.columns.values()}) == 1
            assert all(np.isfinite(found.columns[axis]).all() for axis in found.coordinates)
            n_read += 1
    assert n_read > 70
