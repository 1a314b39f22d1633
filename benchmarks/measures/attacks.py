"""How well people can be told apart. Only speakers of one sex are compared with each other."""

import numpy as np
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

_FOLDS = 4


def equal_error_rate(genuine: np.ndarray, impostor: np.ndarray) -> float:
    thresholds = np.sort(genuine)
    missed = np.arange(len(genuine)) / len(genuine)
    let_in = 1 - np.searchsorted(np.sort(impostor), thresholds) / len(impostor)
    crossing = np.abs(missed - let_in).argmin()
    return 50 * float(missed[crossing] + let_in[crossing])


def ignorant(real: np.ndarray, processed: np.ndarray, speakers: np.ndarray, sexes: np.ndarray) -> float:
    """A verifier as it comes compares the output with other recordings of the real voice."""
    scores, same = normalize(real) @ normalize(processed).T, np.equal.outer(speakers, speakers)
    return equal_error_rate(scores[same & ~np.eye(len(same), dtype=bool)], scores[~same & np.equal.outer(sexes, sexes)])


def learnt_space(traits: np.ndarray, speakers: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Within-class covariance normalization, learnt from the `known` speakers."""
    reduce = make_pipeline(StandardScaler(), PCA(min(traits.shape[1], known.sum() // 2), random_state=0))
    points = reduce.fit(traits[known]).transform(traits)
    centres = np.array([points[speakers == speaker].mean(0) for speaker in speakers])
    return normalize(points @ np.linalg.cholesky(LedoitWolf().fit((points - centres)[known]).precision_))


def adapted(traits: dict[str, np.ndarray], speakers: np.ndarray, sexes: np.ndarray, utterances: int) -> float:
    """The attacker has run the filter on other people, and links two sets of `utterances`. Its best result counts."""
    names = np.array(sorted(set(speakers), key=lambda name: (sexes[speakers == name][0], name)))
    rng, trials = np.random.default_rng(0), {}
    for fold in range(_FOLDS):
        rows = [np.flatnonzero(speakers == name) for name in names[fold::_FOLDS]]
        known = ~np.isin(speakers, names[fold::_FOLDS])
        spaces = {name: learnt_space(values, speakers, known) for name, values in traits.items()}
        spaces |= {"together": np.hstack(list(spaces.values())), "as it comes": normalize(traits["embedding"])}
        fold_sexes = sexes[[row[0] for row in rows]]
        rivals = np.equal.outer(fold_sexes, fold_sexes) & ~np.eye(len(rows), dtype=bool)
        for _ in range(100):
            picks = np.array([rng.choice(row, (2, utterances), replace=len(row) < 2 * utterances) for row in rows])
            for name, points in spaces.items():
                sums = points[picks].sum(2)
                scores = normalize(sums[:, 0]) @ normalize(sums[:, 1]).T
                genuine, impostor = trials.setdefault(name, ([], []))
                genuine.extend(scores.diagonal())
                impostor.extend(scores[rivals])
    return min(equal_error_rate(np.array(genuine), np.array(impostor)) for genuine, impostor in trials.values())


def guessed(traits: dict[str, np.ndarray], speakers: np.ndarray, labels: np.ndarray) -> float:
    """The best accuracy of classifiers that learnt from other speakers, with each label weighing the same."""
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.03, class_weight="balanced", max_iter=1000))
    options = {"groups": speakers, "cv": GroupKFold(5)}
    guesses = (cross_val_predict(model, values, labels, **options) for values in traits.values())
    return 100 * max(balanced_accuracy_score(labels, each) for each in guesses)
