"""Who speaks when in a recording. Speakers are numbered in the order in which they first speak."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voiceveil.dsp.graph import Samples
from voiceveil.dsp.jit import kernel
from voiceveil.models.speaker import SpeakerModel, unit

Labels = NDArray[np.int64]
HOP_FRAMES, _WINDOW_FRAMES, _NARROW_FRAMES = 25, 150, 100
_STARTS, _FEWEST_HOPS = 30, 12
# Two groups of windows are one person if their voices are more alike than this.
_ONE_PERSON = 0.68
_SMALLEST_SHARE = 0.03
# What a change of speaker costs, in likeness summed over hops: within speech, and at a pause.
_CHANGE, _CHANGE_AT_PAUSE, _PAUSE_FRAMES = 0.9, 0.12, 15
_NARROW_CHANGE, _NARROW_CHANGE_AT_PAUSE = 0.5, 0.04
_DOMINANT_DB, _HEARD_DB = 4, -2


@dataclass(frozen=True)
class Turns:
    """For each 10 ms frame: the `speakers` and whether the channel is `open`, both shaped (frames, channels).

    Where people share their channels, there is one column for all. `speaking` is true where anyone speaks.
    """

    speakers: Labels
    open: NDArray[np.bool_]
    speaking: NDArray[np.bool_]

    @property
    def by_channel(self) -> bool:
        return bool(self.open.shape[1] > 1)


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


def _refined(points: Samples, costs: Samples, centres: Samples) -> tuple[float, Labels]:
    """Labels and centres improve each other in turn. Gives how well the result fits, and the labels."""
    for _ in range(4):
        likeness = np.asarray(points @ centres.T, np.float32)
        labels = best_path(likeness, costs)
        centres = _centres(points, labels)
    return float(likeness[np.arange(len(labels)), labels].sum() - costs[1:] @ (np.diff(labels) != 0)), labels


def _split(points: Samples, costs: Samples, count: int) -> Labels:
    """The best of many starts, each from stretches that are unlike each other."""
    rng, results = np.random.default_rng(0), []
    for _ in range(_STARTS):
        stretches = unit(
            np.array([points[max(0, at - 3) : at + 4].sum(0) for at in rng.integers(len(points), size=60)])
        )
        centres = stretches[:1]
        while len(centres) < count:
            odds = (1.001 - (stretches @ centres.T).max(1).astype(float)) ** 4
            centres = np.vstack([centres, stretches[rng.choice(len(odds), p=odds / odds.sum())]])
        results.append(_refined(points, costs, centres))
    return max(results, key=lambda each: each[0])[1]


def _greatest_likeness(points: Samples, labels: Labels) -> float:
    """Of any two groups' voices. A mean of few windows is noisy, and its cosine too low, so that noise is taken out.

    Each point's length is its weight.
    """
    voices = []
    for own in (points[labels == label] for label in np.unique(labels)):
        weight = np.linalg.norm(own, axis=1).sum()
        mean, independent = own.sum(0) / weight, weight * HOP_FRAMES / _WINDOW_FRAMES
        noise = (1 - mean @ mean) / max(0.5, independent - 1)
        voices.append(mean / np.sqrt(max(0.05, mean @ mean - noise)))
    return float(np.triu(np.array(voices) @ np.array(voices).T, 1).max())


def _find_speakers(points: Samples, costs: Samples, most: int) -> Labels:
    """Adds a speaker as long as that gives voices that are all unlike, and each heard for a while."""
    labels = np.zeros(len(points), np.int64)
    for count in range(2, most + 1):
        more = _split(points, costs, count)
        sizes = np.bincount(more, minlength=count)
        if (
            sizes.min() < max(_FEWEST_HOPS, _SMALLEST_SHARE * len(points))
            or _greatest_likeness(points, more) > _ONE_PERSON
        ):
            break
        labels = more
    return labels


def _in_order(labels: Labels) -> Labels:
    """Numbered by first appearance, so that a voice says nothing of its speaker."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[numbers])


def by_voice(bands: Samples, speaking: NDArray[np.bool_], model: SpeakerModel, count: int | None, most: int) -> Labels:
    """The speaker of each frame. With no `count`, up to `most` are found."""
    spoken = np.flatnonzero(speaking)
    if len(spoken) < 2 * _WINDOW_FRAMES or count == 1:
        return np.zeros(len(speaking), np.int64)
    pauses = np.flatnonzero(np.diff(spoken) > _PAUSE_FRAMES) + 1
    starts = np.union1d(np.arange(0, len(spoken), HOP_FRAMES), pauses)
    lengths = np.diff(starts, append=len(spoken))
    middles, is_pause = starts + lengths // 2, np.isin(starts, pauses)

    def points_of(firsts: Labels, lasts: Labels) -> Samples:
        windows, places = np.unique(np.stack([firsts, lasts], 1), axis=0, return_inverse=True)
        points = np.array([model.embed_bands(bands[spoken[first:last]].astype(np.float32)) for first, last in windows])
        return np.asarray(points[places] * (lengths / HOP_FRAMES)[:, None], np.float32)

    points = points_of((middles - _WINDOW_FRAMES // 2).clip(0), middles + _WINDOW_FRAMES // 2)
    costs = np.where(is_pause, _CHANGE_AT_PAUSE, _CHANGE).astype(np.float32)
    labels = _split(points, costs, count) if count else _find_speakers(points, costs, most)
    if labels.any():
        # Wide windows tell who is there, but a short reply drowns in them. These end at the pauses around it.
        edges, stretches = np.concatenate([[0], pauses, [len(spoken)]]), np.searchsorted(pauses, middles, "right")
        begins, ends = edges[stretches], edges[stretches + 1]
        firsts = np.maximum(begins, np.minimum(middles - _NARROW_FRAMES // 2, ends - _NARROW_FRAMES))
        narrow = points_of(firsts, np.minimum(ends, firsts + _NARROW_FRAMES))
        costs = np.where(is_pause, _NARROW_CHANGE_AT_PAUSE, _NARROW_CHANGE).astype(np.float32)
        labels = _refined(narrow, costs, _centres(points, labels))[1]
    # A pause belongs to whoever speaks nearest to it.
    nearest = np.searchsorted((spoken[:-1] + spoken[1:]) / 2, np.arange(len(speaking)))
    return np.asarray(np.repeat(_in_order(labels), lengths)[nearest])


def by_channel(powers: Samples, speaking: NDArray[np.bool_]) -> Turns | None:
    """Where each person has a channel: each is open only while its own person is heard. None for other recordings.

    `powers` is (frames, channels).
    """
    if powers.shape[1] < 2 or speaking.sum() < _WINDOW_FRAMES:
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
    return Turns(np.broadcast_to(order, heard.shape), heard, speaking)
