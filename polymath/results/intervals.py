"""Estimates with 95% intervals, by methods that stay honest on a few dozen tasks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

FEWEST_PAIRS = 10  # below this, no verdict is drawn

_UPPER = 0.975
_Z = NormalDist().inv_cdf(_UPPER)

Clusters = Sequence[str] | None  # for each value, the group that it is not independent of


class Estimate(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None = None

    @property
    def sign(self) -> int:
        """1 if clearly above zero, -1 if clearly below, else 0."""
        low, high = self.interval or (0, 0)
        return (low > 0) - (high < 0)

    def within(self, least: float, most: float) -> "Estimate":
        """Without the part of the interval that the quantity cannot reach."""
        bounds = self.interval and (max(least, self.interval[0]), min(most, self.interval[1]))
        return Estimate(self.value, bounds)


def widening(values: Sequence[float], clusters: Clusters) -> float:
    """How much wider an interval is than for independent tasks, by the clusters' own spread."""
    members = defaultdict(list)
    for cluster, value in zip(clusters or range(len(values)), values, strict=True):
        members[cluster].append(value)
    count, groups = len(values), len(members)
    if groups in (1, count) or not count:
        return math.sqrt(count / groups) if count else 1.0
    centre = fmean(values)
    if not (alone := sum((value - centre) ** 2 for value in values) / (count - 1)):
        return math.sqrt(sum(len(one) ** 2 for one in members.values()) / count)  # at the worst
    together = sum((sum(one) - centre * len(one)) ** 2 for one in members.values())
    effect = together * groups / (groups - 1) / count / alone
    return math.sqrt(max(1.0, effect)) * float(
        stdtrit(groups - 1, _UPPER) / stdtrit(count - 1, _UPPER)
    )


def share(flags: Sequence[bool], clusters: Clusters = None) -> Estimate:
    """Wilson's interval, which has width even when every flag is the same."""
    if not flags:
        return Estimate(None)
    n, rate = len(flags) / widening(flags, clusters) ** 2, fmean(flags)
    centre = (rate + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(rate, (max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))))


def mean(values: Sequence[float], clusters: Clusters = None) -> Estimate:
    """Student's t interval."""
    if len(values) < 2:
        return Estimate(values[0] if values else None)
    centre = fmean(values)
    half = float(stdtrit(len(values) - 1, _UPPER)) * stdev(values) / math.sqrt(len(values))
    half *= widening(values, clusters)
    return Estimate(centre, (centre - half, centre + half))


def ratio(tops: Sequence[float], bottoms: Sequence[float], clusters: Clusters = None) -> Estimate:
    """The ratio of two positive totals, by the delta method on its logarithm."""
    if not sum(bottoms):
        return Estimate(None)
    value = sum(tops) / sum(bottoms)
    if not value:
        return Estimate(value)
    top, bottom = fmean(tops), fmean(bottoms)
    parts = [t / top - b / bottom for t, b in zip(tops, bottoms, strict=True)]
    spread = mean(parts, clusters).interval
    return Estimate(value, spread and (value * math.exp(spread[0]), value * math.exp(spread[1])))


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Spearman's, with Bonett and Wright's interval."""
    if len(first) < FEWEST_PAIRS or len(set(first)) < 2 or len(set(second)) < 2:
        return Estimate(None)
    from scipy.stats import spearmanr  # slow to import

    value = float(spearmanr(first, second).statistic)
    if math.isclose(abs(value), 1):
        return Estimate(value)
    half = _Z * math.sqrt((1 + value**2 / 2) / (len(first) - 3))
    centre = math.atanh(value)
    return Estimate(value, (math.tanh(centre - half), math.tanh(centre + half)))


def paired_share(
    first: Sequence[bool], second: Sequence[bool], clusters: Clusters = None
) -> Estimate:
    """The first share less the second on the same tasks, with Bonett and Price's interval."""
    if not first:
        return Estimate(None)
    pairs = list(zip(first, second, strict=True))
    gained, lost = pairs.count((True, False)), pairs.count((False, True))
    n = len(pairs) + 2
    up, down = (gained + 1) / n, (lost + 1) / n
    half = _Z * math.sqrt((up + down - (up - down) ** 2) / n)
    half *= widening([a - b for a, b in pairs], clusters)
    bounds = (max(-1.0, up - down - half), min(1.0, up - down + half))
    return Estimate((gained - lost) / len(pairs), bounds)
