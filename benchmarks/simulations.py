"""Reading simulation files, and clustering by molecule.

python -m benchmarks.simulations [reading] [molecules]
"""

import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import gsd.hoomd
import MDAnalysis
import numpy as np

from benchmarks.harness import Table, run_sections
from periclust.trajectory import Frame, cluster_frame, read

N_FRAMES, N_ATOMS = 40, 30_000


def least_cpu_time(function, rounds=5):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def write_run(folder):
    positions = np.random.default_rng(0).uniform(0, 100, (N_FRAMES, N_ATOMS, 3)).astype(np.float32)
    universe = MDAnalysis.Universe.empty(N_ATOMS)
    universe.add_TopologyAttr("names", ["C"] * N_ATOMS)
    universe.load_new(positions, dimensions=[100, 100, 100, 90, 90, 90])
    for suffix in ("xtc", "dcd", "ncdf"):
        universe.atoms.write(str(folder / f"run.{suffix}"), frames="all")
    for suffix in ("gro", "pdb"):
        universe.atoms.write(path := folder / f"run.{suffix}")
        path.write_text(path.read_text() * N_FRAMES)
    rows = np.column_stack([np.random.default_rng(0).permutation(N_ATOMS) + 1, positions[0]])
    atoms = "%d 1 %g %g %g\n" * N_ATOMS % tuple(rows.ravel().tolist())
    head = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{N_ATOMS}\nITEM: BOX BOUNDS pp pp pp\n"
    head += "0 100\n" * 3 + "ITEM: ATOMS id type x y z\n"
    (folder / "run.dump").write_text((head + atoms) * N_FRAMES)
    atoms = "Ar %g %g %g\n" * N_ATOMS % tuple(positions[0].ravel().tolist())
    head = f'{N_ATOMS}\nLattice="100 0 0 0 100 0 0 0 100"\n'
    (folder / "run.xyz").write_text((head + atoms) * N_FRAMES)
    with gsd.hoomd.open(folder / "run.gsd", "w") as file:
        for points in positions:
            frame = gsd.hoomd.Frame()
            frame.configuration.box, frame.particles.N = [100, 100, 100, 0, 0, 0], N_ATOMS
            frame.particles.position = points - 50
            file.append(frame)


def read_all(path):
    assert sum(len(frame.positions) for frame in read(path)) == N_FRAMES * N_ATOMS


def reading():
    """trajectory.read on 40 frames of 30,000 atoms"""
    table = Table("Format", "CPU time per frame")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        write_run(Path(folder))
        for path in sorted(Path(folder).glob("run.*")):
            seconds = least_cpu_time(partial(read_all, path))
            table.row(path.suffix, f"{1000 * seconds / N_FRAMES:.2f} ms")


def molecules():
    """cluster_frame on 30,000 atoms in chains, on one thread"""
    table, rng = Table("Atoms in a molecule", "CPU time"), np.random.default_rng(0)
    for length in (3, 20, 300):
        steps = rng.normal(size=(N_ATOMS // length, length, 3))
        steps /= np.linalg.norm(steps, axis=2, keepdims=True)
        chains = steps.cumsum(axis=1) + rng.uniform(0, 40, (len(steps), 1, 3))
        frame = Frame(chains.reshape(-1, 3) % 40, 40, groups=np.arange(N_ATOMS) // length)
        seconds = least_cpu_time(partial(cluster_frame, frame, 0.5, n_jobs=1))
        table.row(length, f"{1000 * seconds:.1f} ms")


if __name__ == "__main__":
    run_sections(reading, molecules)
