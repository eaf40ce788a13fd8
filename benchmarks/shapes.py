"""Labels and shapes against freud, and the trajectory command from file to folder.

python -m benchmarks.shapes [million] [frames] [command]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import freud
import numpy as np

from benchmarks import workloads
from benchmarks.harness import N_THREADS, Table, race, run_sections
from periclust import Box, dbscan, describe
from periclust.trajectory import Frame, cluster_frame, follow

CUBE = freud.Box.cube(1)
SKEWED = freud.Box(1, 1, 1, 0.3, -0.2, 0.4)
N_FRAMES, N_ATOMS = 2000, 3000


def placed_in(cell, fractions):
    """In single precision, which is all that freud takes."""
    return cell.wrap(cell.make_absolute(fractions))


def with_freud(points, cell, eps):
    clusters = freud.cluster.Cluster().compute((cell, points), neighbors={"r_max": eps})
    shapes = freud.cluster.ClusterProperties().compute((cell, points), clusters.cluster_idx)
    return clusters.cluster_idx, shapes


def with_periclust(points, box, eps):
    labels = dbscan(points, eps, min_samples=1, box=box)[1]
    return labels, describe(points, labels, box=box, cutoff=eps)


def check(labels, shapes, points, cell, eps):
    """Allow for the few links that freud's single precision decides the other way."""
    their_labels, theirs = with_freud(points, cell, eps)
    partners = their_labels[np.unique(labels, return_index=True)[1]]
    is_same = theirs.sizes[partners] == shapes.size
    assert abs(len(theirs.sizes) - len(shapes)) <= 1 + len(points) * 1e-4
    assert (~is_same).sum() <= 2 + len(points) * 1e-4
    # Its centres are phase averages, which approach the true ones for small clusters.
    small = is_same & (shapes.radius_of_gyration < 0.02)
    radii = theirs.radii_of_gyration[partners][small], shapes.radius_of_gyration[small]
    np.testing.assert_allclose(*radii, atol=1e-4)


def million():
    """Labels and shapes of a million particles"""
    n, table = 1_000_000, Table("Particles", "freud", "periclust", "Ratio")
    uniform = workloads.uniform(n, 3)
    for name, fractions, cell, n_neighbours in [
        ("Gas, 1 neighbour", uniform, CUBE, 1),
        ("Just percolating, 3 neighbours", uniform, CUBE, 3),
        ("The same in a skewed cell", uniform, SKEWED, 3),
        ("Liquid, 10 neighbours", uniform, CUBE, 10),
        ("50 droplets", workloads.blobs(n, 3), CUBE, 0.1),
    ]:
        points, eps = placed_in(cell, fractions), workloads.eps_for(n_neighbours, n, 3)
        ours = partial(with_periclust, points, Box.of(cell), eps)
        check(*ours(), points, cell, eps)
        table.versus(name, *race(partial(with_freud, points, cell, eps), ours))
    table.summarise()


def wandering_atoms():
    """Fractions of the cell in each frame."""
    rng = np.random.default_rng(0)
    steps = rng.normal(0, 0.003, (N_FRAMES, N_ATOMS, 3))
    return (rng.random((N_ATOMS, 3)) + steps.cumsum(axis=0)) % 1


def frames():
    """Labels and shapes of 2,000 frames of 3,000 particles, in a cell that changes"""
    table = Table("Particles", "freud", "periclust", "Ratio", "With tracks")
    fractions, edges = wandering_atoms(), 1 + 0.01 * np.sin(np.arange(N_FRAMES))
    for name, shape, n_neighbours in [
        ("Gas, 1 neighbour", CUBE, 1),
        ("Just percolating, 3 neighbours", CUBE, 3),
        ("The same in a skewed cell", SKEWED, 3),
        ("Liquid, 10 neighbours", CUBE, 10),
    ]:
        eps, cells = workloads.eps_for(n_neighbours, N_ATOMS, 3), [shape * edge for edge in edges]
        run = [Frame(placed_in(c, f), Box.of(c)) for c, f in zip(cells, fractions, strict=True)]
        first = cluster_frame(run[0], eps)
        check(first.labels, first.shapes, run[0].positions, cells[0], eps)

        def theirs(run=run, cells=cells, eps=eps):
            for frame, cell in zip(run, cells, strict=True):
                with_freud(frame.positions, cell, eps)

        peer, ours, tracked = race(
            theirs,
            lambda run=run, eps=eps: sum(len(cluster_frame(frame, eps).sizes) for frame in run),
            lambda run=run, eps=eps: sum(len(step.tracks) for step in follow(run, eps)),
            patience=2,
        )
        per_frame = [f"{seconds / N_FRAMES * 1e3:.2f} ms" for seconds in (peer, ours)]
        table.row(name, *per_frame, f"{peer / ours:.1f}x", f"{peer / tracked:.1f}x")


def command():
    """The trajectory command on 2,000 frames of 3,000 particles, start-up and picture included"""
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    table = Table("File", "Rows in clusters.csv", "Seconds")
    fractions, eps = wandering_atoms(), 100 * workloads.eps_for(3, N_ATOMS, 3)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with XTCFile(str(folder / "run.xtc"), "w") as xtc, (folder / "run.dump").open("w") as dump:
            for step, frame in enumerate(fractions):
                xtc.write(10 * frame, 10 * np.eye(3), step, step)
                dump.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{N_ATOMS}\n")
                dump.write("ITEM: BOX BOUNDS pp pp pp\n" + "0 100\n" * 3 + "ITEM: ATOMS id x y z\n")
                rows = np.column_stack([np.arange(N_ATOMS), 100 * frame])
                dump.write("%d %g %g %g\n" * N_ATOMS % tuple(rows.ravel().tolist()))
        for file in ("run.xtc", "run.dump"):
            words = [sys.executable, "-m", "periclust", "trajectory", folder / file, "-o", folder]
            call = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
            call([*words, f"--eps={eps}", "--frames=:20"])
            (seconds,) = race(partial(call, [*words, f"--eps={eps}"]), rounds=1)
            sizes = np.loadtxt(folder / "sizes.csv", delimiter=",", skiprows=1)
            assert sizes[:, 0] @ sizes[:, 1] == N_FRAMES * N_ATOMS
            table.row(file, f"{sizes[:, 1].sum():,.0f}", f"{seconds:.1f}")


if __name__ == "__main__":
    freud.parallel.set_num_threads(N_THREADS)
    run_sections(million, frames, command)
