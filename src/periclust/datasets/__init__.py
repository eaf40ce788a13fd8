"""Synthetic points that wrap around, for examples, tests and benchmarks. None is a measurement."""

from periclust.datasets.blobs import (
    GAUSSIANS_EPS,
    GAUSSIANS_MIN_SAMPLES,
    four_peaks,
    gaussians,
    wrapped_blobs,
)
from periclust.datasets.runs import campaign, campaign_response
from periclust.datasets.vortices import BUBBLES_EPS, BUBBLES_MIN_SAMPLES, bubbles

__all__ = [
    "BUBBLES_EPS",
    "BUBBLES_MIN_SAMPLES",
    "GAUSSIANS_EPS",
    "GAUSSIANS_MIN_SAMPLES",
    "bubbles",
    "campaign",
    "campaign_response",
    "four_peaks",
    "gaussians",
    "wrapped_blobs",
]
