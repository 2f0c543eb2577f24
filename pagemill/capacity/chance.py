"""Whether two variants differ by more than chance."""

from collections.abc import Sequence

import numpy as np

_DRAWS = 20_000
_MOST_CELLS = 4_000_000


def p_value(differences: Sequence[float]) -> float:
    """Of a paired permutation test: how often swapping the variants at random gives so large a sum.

    There is one difference for each item, as the fields of a page tend to be right or wrong together.
    """
    changed = np.array([one for one in differences if one], float)
    count, observed = len(changed), abs(changed.sum()) - 1e-9
    if 2**count <= _DRAWS:
        signs = 1 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)
        return float(np.mean(np.abs(signs @ changed) >= observed))
    draws = max(min(_DRAWS, _MOST_CELLS // count), 1000)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (draws, count))
    return (int(np.sum(np.abs(signs @ changed) >= observed)) + 1) / (draws + 1)
