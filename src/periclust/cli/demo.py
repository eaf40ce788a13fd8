"""A first run that needs no file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from periclust.cli.options import PLOT_HELP, Jobs


def demo(
    plot: Annotated[Path, Option(metavar="FILE", help=PLOT_HELP)] = Path("periclust-demo.png"),
    seed: Annotated[int, Option(min=0, metavar="N", help="Picks the random flow.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Cluster synthetic bubbles with and without their boundary.

    \b
    Example:
      periclust demo --plot bubbles.pdf
    """
    import numpy as np

    from periclust.algorithms.dbscan import dbscan
    from periclust.cli.terminal import progress_bar
    from periclust.datasets import BUBBLES_EPS, BUBBLES_MIN_SAMPLES, bubbles
    from periclust.io.destinations import PICTURE_FORMATS, check_destination
    from periclust.plot import clusters, save
    from periclust.runtime.progress import report

    check_destination(plot, PICTURE_FORMATS)
    with progress_bar():
        report("Making bubbles", 0)
        X = bubbles(random_state=seed)
        periodic, cut = (
            dbscan(X, BUBBLES_EPS, min_samples=BUBBLES_MIN_SAMPLES, box=box, n_jobs=jobs)[1]
            for box in (1.0, None)
        )
        report("Drawing", 0)
        save(clusters(X, periodic, box=1.0, title="Synthetic bubbles in a periodic flow"), plot)

    print(f"{len(X):,} synthetic bubbles, drawn into the vortices of a random periodic flow.")
    print(f"DBSCAN with eps {BUBBLES_EPS} and min_samples {BUBBLES_MIN_SAMPLES}:\n")
    print(f"{'':22}{'Clusters':>10}{'Largest':>10}{'Noise':>10}")
    for name, labels in (("Periodic box", periodic), ("Ignoring the boundary", cut)):
        noise, *sizes = np.bincount(labels + 1)
        print(f"{name:22}{len(sizes):>10,}{max(sizes, default=0):>10,}{noise:>10,}")
    pieces = np.unique(np.stack([periodic, cut])[:, cut >= 0], axis=1)[0]
    n_broken = np.count_nonzero(np.bincount(pieces) > 1)
    print(f"\nIgnoring the boundary would break {n_broken} of the clusters into pieces.")
    print(f"Picture saved as {plot}")
