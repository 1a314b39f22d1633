"""The verifier of the published masking experiment: 256 Gaussians over 60 MFCC features, adapted to each speaker."""

from pathlib import Path

import numpy as np
import scipy.fft
import scipy.special
from sklearn.mixture import GaussianMixture

from training.material.talkers import load_talkers
from voiceveil.dsp.filterbank import log_mel

_RELEVANCE, _BEST = 16, 5


def _features(audio: np.ndarray) -> np.ndarray:
    bands = np.log(np.exp(log_mel(audio)).reshape(-1, 40, 2).sum(2))
    cepstra = scipy.fft.dct(bands, norm="ortho")[:, :20]
    slopes = np.gradient(cepstra, axis=0)
    level = scipy.special.logsumexp(bands, 1)
    features = np.hstack([cepstra, slopes, np.gradient(slopes, axis=0)])[level > np.quantile(level, 0.25)]
    return (features - features.mean(0)) / features.std(0)


class GmmUbm:
    def __init__(self, background: list[Path]) -> None:
        talkers = load_talkers(background, 25, keep_pauses=True).values()
        frames = np.concatenate([_features(audio) for each in talkers for audio in each])
        frames = np.random.default_rng(0).permutation(frames)[:150_000]
        options = {"max_iter": 15, "tol": 0.02, "init_params": "random_from_data", "reg_covar": 0.02, "random_state": 0}
        self._world = GaussianMixture(256, covariance_type="diag", **options).fit(frames)

    def enrol(self, recordings: list[np.ndarray]) -> np.ndarray:
        frames = np.concatenate([_features(audio) for audio in recordings])
        shares = self._world.predict_proba(frames)
        return (shares.T @ frames + _RELEVANCE * self._world.means_) / (shares.sum(0)[:, None] + _RELEVANCE)

    def scores(self, audio: np.ndarray, speakers: np.ndarray) -> np.ndarray:
        """The mean log likelihood ratio for each of the enrolled `speakers`, over each frame's best Gaussians."""
        frames, world = _features(audio), self._world
        shares = world.predict_proba(frames)
        best = np.argpartition(-shares, _BEST)[:, :_BEST]
        pulls = ((speakers - world.means_) * world.precisions_).astype(np.float32)
        offsets = (pulls * (speakers + world.means_) / 2).sum(2)
        changes = np.einsum("sfkd,fd->sfk", pulls[:, best], frames) - offsets[:, best]
        return scipy.special.logsumexp(changes, 2, np.take_along_axis(shares, best, 1)).mean(1)
