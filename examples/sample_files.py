"""Writes the files that the manual's commands read: python examples/sample_files.py FOLDER

All are small and made up. It needs the extra `all`.
"""

import sys
from pathlib import Path

import ase
import h5py
import MDAnalysis
import numpy as np
import pandas as pd

from periclust import datasets

SIDE = 40.0  # of every simulation's box
N_FRAMES = 6


def stamps(start, days):
    return pd.Timestamp(start) + pd.to_timedelta(days, unit="D").round("min")


def wind(start, seed):
    regimes = [[0.0, 0.98, 0.3], [0.6, 0.6, 0.7], [0.3, 0.3, 0.5]]
    X, _ = datasets.wrapped_blobs(
        600, centers=regimes, spread=0.05, box=[1, 1, None], random_state=seed
    )
    time = stamps(start, np.arange(600) // 20 + X[:, 0])
    return pd.DataFrame({"time": time, "wdir": 360 * X[:, 1], "speed": 10 * X[:, 2]}).round(
        {"wdir": 0, "speed": 1}
    )


def quakes():
    sequences = [[-17, 180, 20], [-17, 180, 200], [36, 140, 90]]
    X, _ = datasets.wrapped_blobs(
        600, centers=sequences, spread=0.3, box=[None, (-180, 180), None], random_state=0
    )
    time = stamps("2024-01-01", X[:, 2])
    return pd.DataFrame({"time": time, "Latitude": X[:, 0], "Longitude": X[:, 1]})


def runs(n_rows, seed):
    X, flux = datasets.campaign(n_rows, 2, random_state=seed)
    regime = np.where(flux > 0, "turbulent", "stable")
    return pd.DataFrame({"drive": X[:, 0], "shear": X[:, 1], "flux": flux, "regime": regime})


def write_parts(table, folder):
    folder.mkdir(exist_ok=True)
    for part in range(2):
        table[part::2].to_parquet(folder / f"part.{part}.parquet", index=False)


def write_tables(folder):
    particles = datasets.bubbles(5000, random_state=0)
    np.save(folder / "particles.npy", particles)
    write_parts(pd.DataFrame(particles, columns=list("xyz")), folder / "snapshot")
    wind("2024-01-01", 0).to_csv(folder / "wind.csv", index=False)
    wind("2024-02-01", 1).to_csv(folder / "next-month.csv", index=False)
    quakes().to_csv(folder / "quakes.csv", index=False)
    runs(2000, 0).to_parquet(folder / "runs.parquet")
    write_parts(runs(2000, 0), folder / "runs")
    runs(500, 1).to_csv(folder / "new-runs.csv", index=False)


def dimers(frame):
    """600 atoms, bonded in pairs, in a vapour and three drops of which two meet; and their drop."""
    centers = [[0, 39, 20], [9 + 2 * frame, 15, 10], [31 - 2 * frame, 15, 10]]
    X, drop = datasets.wrapped_blobs(
        300, centers=centers, spread=1.5, noise=0.2, box=SIDE, random_state=0
    )
    return np.stack([X, X + 0.5], axis=1).reshape(-1, 3) % SIDE, drop.repeat(2)


def write_lammps(folder):
    ids = np.arange(1, 601)
    atoms = np.column_stack([ids, (ids + 1) // 2, 2 - ids % 2])  # id, molecule, type
    with (folder / "melt.lammpstrj").open("w") as file:
        for frame in range(N_FRAMES):
            X, drop = dimers(frame)
            values = np.where(drop[:, None] < 0, [0.1, -1, 0.3], [0.5, -6, 0.7])
            header = (
                f"ITEM: TIMESTEP\n{1000 * frame}\nITEM: NUMBER OF ATOMS\n600\n"
                + "ITEM: BOX BOUNDS pp pp pp\n"
                + f"0 {SIDE}\n" * 3
                + "ITEM: ATOMS id mol type x y z c_q6 c_pe radius"
            )
            np.savetxt(file, np.hstack([atoms, X, values]), "%g", header=header, comments="")
    with (folder / "melt.data").open("w") as file:
        file.write("Dimers\n\n600 atoms\n300 bonds\n2 atom types\n1 bond types\n\n")
        file.writelines(f"0 {SIDE} {axis}lo {axis}hi\n" for axis in "xyz")
        file.write("\nMasses\n\n1 12\n2 16\n\nAtoms # bond\n\n")
        np.savetxt(file, np.hstack([atoms, dimers(0)[0]]), "%g")
        file.write("\nBonds\n\n")
        file.writelines(f"{bond} 1 {2 * bond - 1} {2 * bond}\n" for bond in range(1, 301))


def write_gromacs(folder):
    system = MDAnalysis.Universe.empty(
        600, 300, atom_resindex=np.arange(600) // 2, residue_segindex=[0] * 300, trajectory=True
    )
    system.add_TopologyAttr("names", ["HEAD", "TAIL"] * 300)
    system.add_TopologyAttr("resnames", ["SDS"] * 300)
    system.add_TopologyAttr("resids", range(1, 301))
    system.dimensions = [SIDE] * 3 + [90] * 3
    with MDAnalysis.Writer(str(folder / "run.xtc"), 600) as writer:
        for frame in range(N_FRAMES):
            system.atoms.positions = dimers(frame)[0]
            system.trajectory.ts.time = 10.0 * frame
            writer.write(system.atoms)
    system.atoms.write(folder / "run.gro")


def write_gadget(folder):
    for frame in range(2):
        X, _ = dimers(frame)
        with h5py.File(folder / f"snap_{frame:03}.hdf5", "w") as file:
            counts = [0, len(X), 0, 0, 0, 0]
            file.create_group("Header").attrs.update(
                NumPart_ThisFile=counts,
                NumPart_Total=counts,
                MassTable=[0, 2.5, 0, 0, 0, 0],
                NumFilesPerSnapshot=1,
                BoxSize=SIDE,
                Time=0.5 + 0.1 * frame,
            )
            file["PartType1/Coordinates"] = X
            file["PartType1/Velocities"] = (dimers(frame + 1)[0] - X).round(6)
            file["PartType1/ParticleIDs"] = np.arange(1, len(X) + 1)


def write_fields(folder):
    x, y, z = np.meshgrid(*[np.arange(24) / 24 * 2 * np.pi] * 3, indexing="ij")
    vorticity = np.cos(x) * np.cos(y) * (3 + np.sin(z))
    np.save(folder / "vorticity.npy", vorticity)
    with h5py.File(folder / "fields.h5", "w") as file:
        file["phase"], file["T"] = 1.5 - vorticity, 300 + np.cos(z)


def write_all(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for write in write_tables, write_lammps, write_gromacs, write_gadget, write_fields:
        write(folder)
    ase.Atoms("NaCl" * 300, dimers(0)[0], cell=[SIDE] * 3, pbc=True).write(folder / "salt.extxyz")
    ase.Atoms("Ar600", dimers(0)[0]).write(folder / "argon.xyz", format="xyz")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_all(Path(sys.argv[1]))
