"""Who speaks when in a recording. Speakers are numbered in the order in which they first speak."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.jit import kernel
from voiceveil.models.speaker import SpeakerModel, unit

Labels = NDArray[np.int64]
HOP_FRAMES, _SHORT_FRAMES, _LONG_FRAMES = 25, 150, 300
_MOST_CLUSTERED = 1_200
# Two groups of windows are one person if their centres are more alike than this.
_ONE_PERSON = 0.4
_SMALLEST_SHARE = 0.03
# What a change of speaker costs, in likeness summed over hops: within speech, and at a pause.
_CHANGE, _CHANGE_AT_PAUSE, _PAUSE_FRAMES = 1.2, 0.25, 15
_DOMINANT_DB, _HEARD_DB = 4, -2


@dataclass(frozen=True)
class Turns:
    """For each 10 ms frame: the `speakers` and whether the channel is `open`, both shaped (frames, channels)."""

    speakers: Labels
    open: NDArray[np.bool_]


@kernel
def best_path(likeness: Samples, change_costs: Samples) -> Labels:
    """The labels with the most likeness in all, less the cost of each change."""
    totals, came_from = np.zeros(likeness.shape[1]), np.zeros(likeness.shape, np.int64)
    for step in range(len(likeness)):
        leader = totals.argmax()
        changed = totals[leader] - change_costs[step]
        for label in range(len(totals)):
            came_from[step, label] = label if totals[label] >= changed else leader
            totals[label] = max(totals[label], changed) + likeness[step, label]
    path, label = np.zeros(len(likeness), np.int64), int(totals.argmax())
    for step in range(len(likeness) - 1, -1, -1):
        path[step] = label
        label = came_from[step, label]
    return path


def _centres(points: Samples, labels: Labels) -> Samples:
    return unit(np.array([points[labels == label].mean(0) for label in np.unique(labels)]))


def _spectral(points: Samples, vectors: Samples, count: int) -> Samples:
    """The centres of `count` groups, by k-means on the likeness graph's leading eigenvectors."""
    places, rng, best = unit(vectors[:, -count:]), np.random.default_rng(0), (-np.inf, np.zeros(len(points), np.int64))
    for _ in range(12):
        centres = places[rng.choice(len(places), count, replace=False)]
        for _ in range(15):
            labels = (places @ centres.T).argmax(1)
            centres = _centres(places, labels)
        best = max(best, (float((places @ centres.T).max(1).sum()), labels), key=lambda each: each[0])
    return _centres(points, best[1])


def _find_voices(points: Samples, count: int | None, most: int) -> Samples:
    likeness = np.maximum(points @ points.T, 0) ** 3
    scale = likeness.sum(1) ** -0.5
    vectors = np.linalg.eigh(likeness * scale * scale[:, None])[1]
    if count:
        return _spectral(points, vectors, min(count, len(points)))
    centres = _spectral(points, vectors, min(most + 2, len(points)))
    while True:
        labels = (points @ centres.T).argmax(1)
        centres, sizes = _centres(points, labels), np.unique(labels, return_counts=True)[1]
        alike = np.triu(centres @ centres.T, 1)
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        if alike.max() > _ONE_PERSON or len(centres) > most:
            centres[first] = unit(sizes[first] * centres[first] + sizes[second] * centres[second])
            centres = np.delete(centres, second if first != second else sizes.argmin(), 0)
        elif len(centres) > 1 and sizes.min() < max(3, _SMALLEST_SHARE * len(points)):
            centres = np.delete(centres, sizes.argmin(), 0)
        else:
            return centres


def _in_order(labels: Labels) -> Labels:
    """Numbered by first appearance, so that a voice says nothing of its speaker."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[numbers])


def by_voice(bands: Samples, speaking: NDArray[np.bool_], model: SpeakerModel, count: int | None, most: int) -> Labels:
    """The speaker of each frame. With no `count`, up to `most` are found."""
    spoken = np.flatnonzero(speaking)
    if len(spoken) < _LONG_FRAMES or count == 1:
        return np.zeros(len(speaking), np.int64)

    def points_at(middles: NDArray[np.int64], length: int) -> Samples:
        windows = (spoken[max(0, middle - length // 2) : middle + length // 2] for middle in middles)
        return np.array([model.embed_bands(bands[window].astype(np.float32)) for window in windows])

    stride = max(_LONG_FRAMES // 4, len(spoken) // _MOST_CLUSTERED)
    centres = _find_voices(points_at(np.arange(stride // 2, len(spoken), stride), _LONG_FRAMES), count, most)
    pauses = np.flatnonzero(np.diff(spoken) > _PAUSE_FRAMES) + 1
    starts = np.union1d(np.arange(0, len(spoken), HOP_FRAMES), pauses)
    lengths = np.diff(starts, append=len(spoken))
    points = points_at(starts + lengths // 2, _SHORT_FRAMES)
    costs = np.where(np.isin(starts, pauses), _CHANGE_AT_PAUSE, _CHANGE).astype(np.float32)
    for _ in range(3):
        labels = best_path(np.asarray(points @ centres.T * (lengths / HOP_FRAMES)[:, None], np.float32), costs)
        centres = _centres(points, labels)
    # A pause belongs to whoever speaks nearest to it.
    nearest = np.searchsorted((spoken[:-1] + spoken[1:]) / 2, np.arange(len(speaking)))
    return np.asarray(np.repeat(_in_order(labels), lengths)[nearest])


def by_channel(powers: Samples, speaking: NDArray[np.bool_]) -> Turns | None:
    """Where each person has a channel: each is open only while its own person is heard. None for other recordings.

    `powers` is (frames, channels).
    """
    if powers.shape[1] < 2 or speaking.sum() < _SHORT_FRAMES:
        return None
    smooth = np.stack([np.convolve(each, np.hanning(25), "same") for each in powers.T], 1) + 1e-12
    levels_db = 10 * np.log10(smooth)
    loud = speaking & (levels_db.max(1) > np.quantile(levels_db.max(1)[speaking], 0.3))
    # The microphones' gains differ. Halfway between the two people's level differences is an even match.
    levels_db -= np.quantile((levels_db - levels_db[:, :1])[loud], (0.03, 0.97), 0).mean(0)
    leads_db = np.stack([each - np.delete(levels_db, n, 1).max(1) for n, each in enumerate(levels_db.T)], 1)
    if (leads_db[loud] > _DOMINANT_DB).mean(0).min() < _SMALLEST_SHARE or (
        leads_db[loud].max(1) > _DOMINANT_DB
    ).mean() < 0.6:
        return None
    # In reverberation the channels are about level, so weak frames say little, and the last decision holds.
    weights = np.clip(smooth.max(1) / np.convolve(smooth.max(1), np.ones(100) / 30, "same"), 0, 1) * speaking
    scores = (leads_db.clip(-6, 2) - _HEARD_DB) * weights[:, None]
    costs = np.full(len(scores), 4, np.float32)
    heard = np.stack([best_path(np.stack([0 * each, each], 1).astype(np.float32), costs) for each in scores.T], 1) > 0
    order = (heard & speaking[:, None]).argmax(0).argsort().argsort()
    return Turns(np.broadcast_to(order, heard.shape), heard)
