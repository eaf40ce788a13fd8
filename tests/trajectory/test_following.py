import pickle
import tracemalloc

import ase.io
import MDAnalysis
import numpy as np
import oracle
import pandas as pd
import pytest
from image_walk import assert_shapes
from scipy.sparse.csgraph import connected_components

from periclust import Box, dbscan, trajectory
from periclust.trajectory import Frame, Tracker, cluster_frame, follow, recording

LENGTH = 100


def scene(*clumps):
    """A frame from lists of atom ids. Each list is a clump, and the first lies across the seam."""
    ids = np.concatenate(clumps)
    x = np.concatenate([10 * i - 0.2 + 0.1 * np.arange(len(c)) for i, c in enumerate(clumps)])
    return Frame((x % LENGTH)[:, None], LENGTH, ids=ids)


STORY = [
    (scene([1, 2, 3, 4], [5, 6, 7], [8, 9], [10], [11]), []),
    (scene([8, 9], [1, 2, 3, 4, 5, 6, 7], [10], [11]), [("merge", {5, 6, 7}, 1)]),
    (scene([1, 2], [3, 4, 5, 6, 7], [8, 9], [10], [11]), [("split", {1, 2}, 3)]),
    (scene([1, 2, 3], [4, 5, 6, 7], [8, 9], [10], [11]), []),  # one atom changes sides
    (
        scene([1, 2, 3], [4, 5, 6, 7], [8], [9], [10, 11]),
        [("death", {8, 9}, None), ("birth", {10, 11}, None)],
    ),
    (scene([4, 5, 6, 7, 12], [10, 11]), [("death", {1, 2, 3}, None)]),  # atoms come and go
]


@pytest.mark.parametrize("seed", range(5))
def test_a_made_up_run_gives_exactly_its_events_in_any_row_order(seed):
    rng, tracker, members = np.random.default_rng(seed), Tracker(), {}
    long_lived = set()
    for frame, expected in STORY:
        order = rng.permutation(len(frame.ids))
        shuffled = frame._replace(positions=frame.positions[order], ids=frame.ids[order])
        clusters = cluster_frame(shuffled, 0.15, min_cluster_size=2)
        step = tracker.follow(pickle.loads(pickle.dumps(clusters)))
        track_of = dict(zip(clusters.ids, np.append(step.tracks, -1)[clusters.labels], strict=True))
        for track in step.tracks:
            members[track] = {atom for atom in track_of if track_of[atom] == track}
        assert [
            (kind, members[track], other, size) for kind, track, other, size in step.events
        ] == [
            (kind, atoms, track_of.get(partner, -1), len(atoms))
            for kind, atoms, partner in expected
        ]
        long_lived.add(track_of[4])
    assert len(long_lived) == 1
    assert tracker.n_tracks == 5


def test_an_even_split_leaves_the_track_with_the_lowest_id():
    steps = list(follow([scene([1, 2, 3, 4]), scene([3, 4], [1, 2])], 0.15))
    assert steps[1].tracks[steps[1].clusters.labels].tolist() == [1, 1, 0, 0]


def test_rows_are_not_taken_for_atoms_when_their_number_changes():
    steps = list(follow([([[0], [1]], 10), ([[0], [1], [2]], 10)], 1))
    assert [event.kind for event in steps[1].events] == ["death", "birth"]


def test_each_frame_uses_its_own_box():
    steps = follow([([[0.25], [9.5]], 10), ([[0.25], [9.5]], 12)], 1, min_samples=2)
    assert [step.clusters.labels.tolist() for step in steps] == [[0, 0], [-1, -1]]


def test_frames_without_clusters_or_atoms_leave_no_rows(tmp_path):
    frames = [([[0], [5]], 10), (np.empty((0, 1)), 10), ([[0], [1]], 10)]
    trajectory.run(frames[:2], 1, tmp_path, min_samples=2, xyz=True)
    assert pd.read_csv(tmp_path / "clusters.csv").percolation.tolist() == []
    trajectory.run(frames, 1, tmp_path, min_samples=2, plot=False)
    assert pd.read_csv(tmp_path / "clusters.csv").frame.tolist() == [2]
    assert pd.read_csv(tmp_path / "frames.csv").clusters.tolist() == [0, 0, 1]
    assert not (tmp_path / "history.png").exists()  # it showed the earlier run


@pytest.mark.parametrize("random_space", [oracle.random_rectangular, oracle.random_skewed])
def test_molecules_link_by_any_atom_and_unwrap_along_their_bonds(rng, box_of, random_space):
    ranks = set()
    for trial in range(12):
        space = random_space(rng, 2 + trial % 2)
        X, groups = oracle.random_points(rng, 40, space), rng.integers(50, size=40)
        eps = oracle.eps_for(X, space, 1 + trial % 2)
        chains = [rng.permutation(np.flatnonzero(groups == group)) for group in set(groups)]
        bonds = [chain[i : i + 2] for chain in chains for i in range(len(chain) - 1)]
        found = cluster_frame(Frame(X, box_of(space), groups=groups, bonds=bonds), eps)
        linked = (space.measures(X, X, 2) <= eps) | (groups == groups[:, None])
        labels = connected_components(linked)[1]
        np.testing.assert_array_equal(found.labels, labels)
        assert found.sizes.tolist() == [len(set(groups[labels == n])) for n in found.shapes.label]
        ranks.update(assert_shapes(found.shapes, X, labels, space, eps, bonds=bonds))
    assert ranks >= {0, 1}


def test_a_frame_is_dbscan_and_describe(rng, box_of):
    space = oracle.random_skewed(rng, 3)
    X, masses = oracle.random_points(rng, 150, space), rng.uniform(1, 2, 150)
    eps = oracle.eps_for(X, space, 4)
    found = cluster_frame(Frame(X, box_of(space), masses=masses), eps, min_samples=4)
    core, labels = dbscan(X, eps, min_samples=4, box=box_of(space), border="nearest")
    np.testing.assert_array_equal(found.labels, labels)
    assert_shapes(found.shapes, X, labels, space, eps, masses, np.isin(range(150), core))


def test_objects_of_ase_and_mdanalysis_are_frames():
    positions = np.array([[[0.5, 0, 0], [9.5, 0, 0]], [[0.5, 0, 0], [5, 0, 0]]])
    universe = MDAnalysis.Universe.empty(2)
    universe.load_new(positions, dimensions=[10, 10, 10, 90, 90, 90])
    images = [ase.Atoms("CO", frame, cell=[10] * 3, pbc=True) for frame in positions]
    for source in (universe, images):
        assert [step.clusters.sizes.tolist() for step in follow(source, 1.5)] == [[2], [1, 1]]
    assert next(follow(images[0], 1.5)).clusters.shapes.weight[0] == pytest.approx(28.01)


def random_frames(n_frames, n_atoms=200):
    rng = np.random.default_rng(0)
    return ((rng.random((n_atoms, 3)), 1) for _ in range(n_frames))


def test_the_files_agree_with_the_steps(tmp_path):
    box = Box.from_vectors([[1, 0, 0], [0.3, 1, 0], [0, 0.2, 1]], [True, True, False], origin=-2)
    frames = [(X, box) for X, _ in random_frames(4)]
    summary = trajectory.run(frames, 0.17, tmp_path, xyz=True)
    steps = list(follow(frames, 0.17, unwrap=True))
    clusters, events = pd.read_csv(tmp_path / "clusters.csv"), pd.read_csv(tmp_path / "events.csv")
    written = ase.io.read(tmp_path / "unwrapped.xyz", ":")
    for step, (_, rows), atoms in zip(steps, clusters.groupby("frame"), written, strict=True):
        np.testing.assert_array_equal(rows.track, step.tracks)
        np.testing.assert_allclose(rows.center_x, step.clusters.shapes.center[:, 0])
        np.testing.assert_array_equal(atoms.positions, step.clusters.unwrapped.positions)
        np.testing.assert_array_equal(atoms.arrays["track"], step.tracks[step.clusters.labels])
        assert Box.of(atoms) == box
    assert clusters.center_x.isna().any()
    listed = events[["event", "track", "other", "size"]].itertuples(index=False, name=None)
    assert list(listed) == [event for step in steps for event in step.events]
    sizes = pd.read_csv(tmp_path / "sizes.csv").set_index("size")["count"].to_dict()
    assert sizes == summary.size_counts == clusters["size"].value_counts().to_dict()
    assert (tmp_path / "history.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_keeps_its_finished_frames(tmp_path):
    def frames():
        yield from random_frames(5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trajectory.run(frames(), 0.1, tmp_path / "cut", xyz=True)
    trajectory.run(random_frames(5), 0.1, tmp_path / "whole", xyz=True, plot=False)
    for path in (tmp_path / "whole").iterdir():
        assert path.read_text() == (tmp_path / "cut" / path.name).read_text()


def test_an_interrupt_in_the_middle_of_writing_repeats_no_rows(tmp_path, monkeypatch):
    interrupts = [KeyboardInterrupt]

    def frame_rows(steps):
        if steps[-1].clusters.number and interrupts:
            raise interrupts.pop()
        return recording.tables.frame_rows(steps)

    monkeypatch.setitem(recording.TABLES, "frames.csv", frame_rows)
    monkeypatch.setattr(recording, "_BATCH_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        trajectory.run(random_frames(5), 0.1, tmp_path)
    totals = pd.read_csv(tmp_path / "clusters.csv").groupby("frame")["size"].sum()
    assert totals.to_dict() == {0: 200, 1: 200}


def test_memory_does_not_grow_with_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_BATCH_ATOMS", 10_000)
    peaks = []
    for n_frames in (2, 25, 150):  # the first run imports and compiles
        if n_frames > 2:
            tracemalloc.start()
        trajectory.run(random_frames(n_frames, 1000), 0.07, tmp_path, plot=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([], "no frames"),
        ([np.zeros((5, 3))], r"must be \(positions, box\)"),
        ([([[0.0]], 1), ([[np.nan]], 1)], "Frame 1: X has NaN.*up to frame 0"),
        ([Frame([[0], [1]], ids=[7, 7])], "several atoms have the id 7"),
        ([Frame([[0], [1]], groups=[7])], "one value for each"),
    ],
)
def test_bad_frames_are_named(tmp_path, frames, message):
    with pytest.raises(ValueError, match=message):
        trajectory.run(frames, 1, tmp_path)


def test_an_updating_selection_is_made_in_each_frame():
    universe = MDAnalysis.Universe.empty(3)
    heights = np.array([[1, 2, 8], [1, 7, 8]])
    universe.load_new(heights[:, :, None] * np.ones(3), dimensions=[10, 10, 10, 90, 90, 90])
    steps = follow(universe.select_atoms("prop z > 5", updating=True), 1)
    assert [step.clusters.ids.tolist() for step in steps] == [[3], [2, 3]]


def clumps_by_brute_force(X, ids, molecules, eps, length):
    gaps = np.abs(X[:, None] - X) % length
    is_near = (np.minimum(gaps, length - gaps) ** 2).sum(axis=2) <= eps**2
    labels = connected_components(is_near | (molecules == molecules[:, None]))[1]
    clumps = (labels == label for label in set(labels))
    sizes = {frozenset(ids[clump].tolist()): len(set(molecules[clump])) for clump in clumps}
    return {atoms: size for atoms, size in sizes.items() if size >= 2}


def main_partner(atoms, others):
    sharing = [other for other in others if atoms & other]
    return max(sharing, key=lambda other: (len(atoms & other), -min(atoms & other)), default=None)


@pytest.mark.parametrize("by", [None, "molecule"])
def test_tracks_of_a_random_dump_follow_their_definition(rng, tmp_path, by):
    molecules = np.r_[np.zeros(12, int), rng.integers(1, 40, 58)]  # 0 is no molecule
    X, truths = (
        rng.uniform(0, 10, (40, 3))[molecules]
        + (molecules == 0)[:, None] * rng.uniform(0, 10, (70, 3)),
        [],
    )
    with (tmp_path / "run.dump").open("w") as file:
        for step in range(25):
            X = (X + rng.normal(0, 0.15, X.shape)).round(4)
            ids = rng.permutation(70)[: rng.integers(55, 71)]
            file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{len(ids)}\n")
            file.write("ITEM: BOX BOUNDS pp pp pp\n" + "0 10\n" * 3 + "ITEM: ATOMS id mol x y z\n")
            np.savetxt(file, np.c_[ids, molecules[ids], X[ids]], "%d %d %f %f %f")
            groups = np.where((molecules[ids] > 0) & bool(by), molecules[ids], 100 + ids)
            truths.append(clumps_by_brute_force(X[ids], ids, groups, 1.9 if by else 1.2, 10))
    frames = trajectory.read(tmp_path / "run.dump", by=by)
    old, old_sizes, used_tracks, kinds = {}, {}, set(), set()
    for step, sizes in zip(
        follow(frames, 1.9 if by else 1.2, min_cluster_size=2), truths, strict=True
    ):
        found = step.clusters
        members = [
            frozenset(found.ids[found.labels == n].tolist()) for n in range(len(step.tracks))
        ]
        assert dict(zip(members, found.sizes, strict=True)) == sizes
        new, events = dict(zip(members, step.tracks, strict=True)), set()
        for atoms, track in old.items():
            heir = main_partner(atoms, new)
            if heir is None or main_partner(heir, old) != atoms:
                events.add(
                    ("merge" if heir else "death", track, new.get(heir, -1), old_sizes[atoms])
                )
        for atoms, track in new.items():
            source = main_partner(atoms, old)
            if source and main_partner(source, new) == atoms:
                assert track == old[source]
            else:
                assert track not in used_tracks
                events.add(
                    ("split" if source else "birth", track, old.get(source, -1), sizes[atoms])
                )
            used_tracks.add(track)
        assert sorted(step.events) == (sorted(events) if found.number else [])
        old, old_sizes, kinds = new, sizes, kinds | {event.kind for event in step.events}
    assert len(kinds) == 4
