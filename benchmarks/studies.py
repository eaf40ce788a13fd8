"""A simulator's jobs: links by type and radius, grids, a halo catalogue and a long trajectory.

python -m benchmarks.studies [links] [grids] [halos] [long_run]
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import periclust as pc
from benchmarks.harness import N_THREADS, Table, peak_bytes, race, run_sections
from benchmarks.workloads import eps_for

N_PARTICLES = 1_000_000


def rules(rng):
    """By name: the arguments of `connected`, the longest link, and the cutoffs of given pairs."""
    eps, types = eps_for(3, N_PARTICLES, 3), rng.integers(3, size=N_PARTICLES)
    table = eps * np.array([[0.9, 1.2, 1.0], [1.2, 0.8, 1.1], [1.0, 1.1, 0.7]])
    pairs = {(a, b): table[a, b] for a in range(3) for b in range(a, 3)}
    ions = {"types": np.array(["Na", "Cl"])[types % 2], "cutoff": {("Na", "Cl"): 1.3 * eps}}
    radii = eps * rng.uniform(0.3, 0.7, N_PARTICLES)
    giants = radii.copy()
    giants[:100] = 10 * eps
    return eps, {
        "Three types, six cutoffs": (
            {"types": types, "cutoff": pairs},
            table.max(),
            lambda i, j: table[types[i], types[j]],
        ),
        "Two ions, one pair": (
            ions,
            1.3 * eps,
            lambda i, j: 1.3 * eps * ((types[i] + types[j]) % 2),
        ),
        "Radii from 0.3 to 0.7": ({"radii": radii}, 1.4 * eps, lambda i, j: radii[i] + radii[j]),
        "The same, and 100 of radius 10": ({"radii": giants}, None, None),
    }


def by_vesin(X, longest, cutoffs):
    from vesin import NeighborList

    search = NeighborList(cutoff=longest, full_list=False)
    i, j, distances = search.compute(
        points=X, box=np.eye(3), periodic=True, quantities="ijd", copy=False
    )
    is_link = distances <= cutoffs(i, j)
    return components_of(i[is_link], j[is_link])


def by_freud(X, longest, cutoffs):
    import freud

    freud.set_num_threads(N_THREADS)
    system = freud.AABBQuery(freud.Box.cube(1), X - 0.5)
    pairs = system.query(X - 0.5, {"r_max": longest, "exclude_ii": True}).toNeighborList()
    pairs.filter(pairs.distances <= cutoffs(pairs.query_point_indices, pairs.point_indices))
    return freud.cluster.Cluster().compute(system, neighbors=pairs).cluster_idx


def by_own_pairs(X, longest, cutoffs):
    pairs = pc.neighbor_pairs(X, longest, box=1)
    is_link = pairs.distance <= cutoffs(pairs.i, pairs.j)
    return pc.connected(X, bonds=np.column_stack([pairs.i[is_link], pairs.j[is_link]]))


def components_of(i, j):
    graph = coo_array((np.ones(len(i), bool), (i, j)), (N_PARTICLES, N_PARTICLES))
    return connected_components(graph, directed=False)[1]


def links():
    """Links by type and radius at a million particles, about three neighbours each"""
    rng = np.random.default_rng(5)
    X, (eps, cases) = rng.random((N_PARTICLES, 3)), rules(rng)
    plain = partial(pc.connected, X, eps, box=1)
    plain()
    table = Table("Rule", "periclust", "Over one cutoff", "By our pairs", "vesin", "freud", "Ratio")
    for name, (options, *filtering) in cases.items():
        labels = (ours := partial(pc.connected, X, box=1, **options))()
        one, own = race(plain, ours)
        cells = []
        if filtering[0]:  # the peers search as far as the longest link, everywhere
            np.testing.assert_array_equal(labels, by_own_pairs(X, *filtering))
            peers = (partial(peer, X, *filtering) for peer in (by_own_pairs, by_vesin, by_freud))
            times = race(*peers, rounds=2, patience=2)
            cells = [*(f"{seconds:.3g} s" for seconds in times), f"{min(times[1:]) / own:.1f}x"]
        table.row(name, f"{own:.3g} s", f"{own / one:.2f}", *cells)


def grids():
    """Periodic grids of random cells, against connected-components-3d"""
    import cc3d

    rng = np.random.default_rng(5)
    table = Table("Grid", "Set", "Neighbours", "cc3d", "periclust", "Ratio", "Memory over labels")
    for side in 256, 512:
        noise = rng.integers(1000, size=(side,) * 3, dtype=np.uint16)
        for share, reach, n_near in (20, 1, 6), (312, 1, 6), (20, 3, 26), (98, 3, 26):
            mask = noise < share
            ours = partial(pc.label_grid, mask, connectivity=reach)
            options = {"connectivity": n_near, "periodic_boundary": reach == 1}  # else it refuses
            peer = partial(cc3d.connected_components, mask, **options)
            ours()
            theirs, own = race(peer, ours, rounds=3)
            times = f"{theirs:.3g} s", f"{own:.3g} s", f"{theirs / own:.1f}x"
            memory = f"{peak_bytes(ours) / (4 * mask.size):.2f}"
            table.row(f"{side}³", f"{share / 1000:.1%}", n_near, *times, memory)


def command(*words):
    """Its seconds, and its peak of resident memory."""
    # Through a fresh process, since a child starts with its parent's peak.
    script = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=-3);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start, line = time.perf_counter(), [sys.executable, "-m", "periclust", *map(str, words)]
    peak = subprocess.check_output([sys.executable, "-c", script, *line])
    return time.perf_counter() - start, 1024 * int(peak)


def write_snapshot(path, side, rng):
    """Two fifths in halos of a steep mass function, in the order of coarse cells."""
    import h5py

    n = side**3
    sizes = (20 / rng.uniform(2e-4, 1, n // 430)).astype(int)
    X, owners = rng.random((n, 3), np.float32) * side, np.arange(len(sizes)).repeat(sizes)[: n // 2]
    spread = (0.05 * sizes ** (1 / 3))[owners, None] * rng.standard_normal((len(owners), 3), "f4")
    X[: len(owners)] = (X[-len(sizes) :][owners] + spread) % side
    X = X[((X // 8) @ np.float32([1024, 32, 1])).astype(np.uint16).argsort(kind="stable")]
    counts = [0, n, 0, 0, 0, 0]
    with h5py.File(path, "w") as file:
        header = {"BoxSize": side, "NumPart_ThisFile": counts, "MassTable": np.sign(counts) * 0.5}
        file.create_group("Header").attrs.update(header)
        file["PartType1/Coordinates"], file["PartType1/ParticleIDs"] = X, np.arange(n)
        file["PartType1/Velocities"] = rng.standard_normal((n, 3), np.float32)
    return X.astype(float)


def halos():
    """From a snapshot of 256³ particles to its catalogue"""
    with tempfile.TemporaryDirectory() as folder:
        X = write_snapshot(path := Path(folder, "snap.hdf5"), 256, np.random.default_rng(5))
        options = "--linking-length 0.2 --min-cluster-size 20 --mass Masses --mean Velocities"
        line = "dbscan", path, *options.split(), "--clusters", Path(folder, "halos.csv")
        (fit,) = race(partial(pc.dbscan, X, 0.2, min_samples=1, min_cluster_size=20, box=256))
        seconds, peak = min(command(*line) for _ in range(3))
    table = Table("Fit", "Command", "Command / fit", "Bytes a particle")
    table.row(f"{fit:.3g} s", f"{seconds:.3g} s", f"{seconds / fit:.2f}", f"{peak / len(X):.0f}")


def long_run():
    """A LAMMPS dump of 20,000 atoms, a fifth of them chosen by a column, against its reader"""
    rng, n = np.random.default_rng(5), 20_000
    table = Table("Frames", "Reader", "Command", "Command / reader", "Memory")
    with tempfile.TemporaryDirectory() as folder:
        path, frames = Path(folder, "melt.lammpstrj"), []
        for _ in range(10):
            atoms = np.column_stack([np.arange(n) + 1, rng.random((n, 5)) * [27, 27, 27, 1, -6]])
            frames.append(
                f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{n}\nITEM: BOX BOUNDS pp pp pp\n"
                + "0 27\n" * 3
                + "ITEM: ATOMS id type x y z c_q6 c_pe\n"
                + "%d 1 %g %g %g %g %g\n" * n % tuple(atoms.ravel())
            )
        options = ["--where", "c_q6>0.8", "--eps", 1.3, "--mean", "c_pe", "--min-cluster-size", 5]
        for n_frames in 10, 100, 600:
            path.write_text("".join(frames) * (n_frames // 10))
            seconds, peak = command("trajectory", path, *options, "--no-plot", "-o", folder)
            (reader,) = race(partial(read_all, path), rounds=1)
            if n_frames > 10:  # the first run compiles
                times = f"{reader:.3g} s", f"{seconds:.3g} s", f"{seconds / reader:.2f}"
                table.row(n_frames, *times, f"{peak / 1e6:.0f} MB")


def read_all(path):
    return sum(len(frame.positions) for frame in pc.trajectory.read(path, where="c_q6>0.8"))


if __name__ == "__main__":
    run_sections(links, grids, halos, long_run)
