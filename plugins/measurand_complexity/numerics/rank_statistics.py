"""How well scores rank the rows by their target, comparing only rows of the same cell.

Ranks make the statistics robust to rare classes and to outliers in the target.
"""

import numpy as np

from measurand.arrays import Floats, Ints


class RankStatistic:
    """The statistic is `chance_value` plus a term for each row."""

    name: str
    chance_value: float

    def __init__(self, scores: Floats, cells: Ints, weights: Floats | None = None) -> None:
        self._cells = np.unique(cells, return_inverse=True)[1]
        self._weights = np.ones(len(cells)) if weights is None else weights
        self._cell_sizes = np.bincount(self._cells, self._weights)
        self._ranks = np.apply_along_axis(self._compute_centred_ranks, 0, scores)

    def compute_terms(self, y: np.ndarray) -> Floats:
        raise NotImplementedError

    def compute_variance(self, y: np.ndarray) -> float:
        """Return the variance of the statistic under permutations of ``y`` within cells.

        It assumes weights of 1.
        """
        raise NotImplementedError

    def compute_value(self, y: np.ndarray) -> float:
        return self.chance_value + float(self.compute_terms(y).sum())

    def _compute_centred_ranks(self, values: Floats) -> Floats:
        """Return half the weight of the lower rows of each row's cell, less that of the higher."""
        _, ranks = np.unique(values, return_inverse=True)
        _, ranks = np.unique(self._cells * len(values) + ranks, return_inverse=True)
        tied_weights = np.bincount(ranks, self._weights)
        centres = self._cell_sizes.cumsum() - self._cell_sizes / 2
        # Sums of fractional weights do not cancel exactly.
        return ((tied_weights.cumsum() - tied_weights / 2)[ranks] - centres[self._cells]).round(9)


class Auc(RankStatistic):
    """The one-vs-rest AUC of rows x classes, averaged over classes with their sizes as weights."""

    name = "AUC"
    chance_value = 0.5

    def compute_terms(self, y: Ints) -> Floats:
        return self._weights * self._compute_terms_by_label(y)[0][np.arange(len(y)), y]

    def compute_variance(self, y: Ints) -> float:
        terms, counts = self._compute_terms_by_label(y)
        squares = np.einsum("ij,ij,ij->i", terms, terms, counts)
        return float(squares @ (1 / (self._cell_sizes - 1).clip(1))[self._cells])

    def compute_value(self, y: Ints) -> float:
        # The means that centre the terms sum to 0.
        terms = self._ranks[np.arange(len(y)), y] * self._weigh_classes(y)[0][y]
        return self.chance_value + float(self._weights @ terms)

    def _compute_terms_by_label(self, y: Ints) -> tuple[Floats, Floats]:
        """Return each row's centred term under each label, and the class counts of its cell."""
        factors, counts = self._weigh_classes(y)
        terms, counts = self._ranks * factors, counts[self._cells]
        terms -= (np.einsum("ij,ij->i", terms, counts) / self._cell_sizes[self._cells])[:, None]
        return terms, counts

    def _weigh_classes(self, y: Ints) -> tuple[Floats, Floats]:
        """Return the factor of each class's ranks, and cells x classes of weighted counts."""
        shape = len(self._cell_sizes), self._ranks.shape[1]
        counts = np.bincount(self._cells * shape[1] + y, self._weights, np.prod(shape)).reshape(
            shape
        )
        pair_counts = (counts * (self._cell_sizes[:, None] - counts)).sum(axis=0).round(9)
        is_scored = (pair_counts > 0) & (np.bincount(y, minlength=shape[1]) > 1)
        sizes = np.where(is_scored, counts.sum(axis=0), 0)
        return sizes / (sizes.sum() or 1) / np.where(is_scored, pair_counts, 1), counts


class RankCorrelation(RankStatistic):
    """Spearman's correlation between predictions and targets, pooled over the cells."""

    name = "rank correlation"
    chance_value = 0.0

    def compute_terms(self, y: Floats) -> Floats:
        return self._normalize(self._ranks) * self._normalize(self._compute_centred_ranks(y))

    def compute_variance(self, y: Floats) -> float:
        predicted, actual = (
            np.bincount(self._cells, self._normalize(ranks) ** 2)
            for ranks in (self._ranks, self._compute_centred_ranks(y))
        )
        return float((predicted * actual / (self._cell_sizes - 1).clip(1)).sum())

    def _normalize(self, ranks: Floats) -> Floats:
        quantiles = np.sqrt(self._weights) * ranks / self._cell_sizes[self._cells]
        return quantiles / (np.linalg.norm(quantiles) or 1)
