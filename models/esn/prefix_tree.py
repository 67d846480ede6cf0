"""Sequences merged by their common beginnings.

A reservoir that starts each sequence at zero gives equal prefixes equal states, so a state is
computed once per node of this tree. That is half of the steps of a typical corpus, or fewer.
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import PAD, Ints


@dataclass(frozen=True)
class PrefixTree:
    """Nodes numbered by depth, so that parents come before their children.

    Attributes:
        parent: (nodes,) the node one step earlier; meaningless at depth 0.
        symbol: (nodes,) the symbol read on entering the node.
        level_starts: (depths + 1,) the first node of each depth, then the number of nodes.
        node_at: (sequences, steps) the node of each step, or PAD.
    """

    parent: Ints
    symbol: Ints
    level_starts: Ints
    node_at: Ints

    def __len__(self) -> int:
        return len(self.symbol)


def build_tree(symbols: Ints) -> PrefixTree:
    """Merge the rows of `symbols`, a (sequences, steps) array padded with PAD."""
    alphabet = int(symbols.max()) + 1
    node_at = np.full(symbols.shape, PAD, dtype=np.int64)
    edges, level_starts = [], [0]
    for depth in range(symbols.shape[1]):
        alive = np.flatnonzero(symbols[:, depth] != PAD)
        if not len(alive):
            break
        parents = node_at[alive, depth - 1] if depth else np.zeros(len(alive), dtype=np.int64)
        level, which = np.unique(parents * alphabet + symbols[alive, depth], return_inverse=True)
        node_at[alive, depth] = level_starts[-1] + which
        edges.append(level)
        level_starts.append(level_starts[-1] + len(level))
    parent, symbol = np.divmod(np.concatenate(edges), alphabet)
    return PrefixTree(parent, symbol, np.array(level_starts), node_at)


def split_into_batches(symbols: Ints, most_nodes: int) -> list[Ints]:
    """Row numbers in batches whose trees have about `most_nodes` nodes at the most.

    Rows are sorted first, so that those with a common prefix land in the same batch.
    """
    order = np.lexsort(symbols.T[::-1])
    rows = symbols[order]
    is_new = rows != PAD
    is_new[1:] &= np.logical_or.accumulate(rows[1:] != rows[:-1], axis=1)
    batch = (np.cumsum(is_new.sum(axis=1)) - 1) // most_nodes
    return np.split(order, np.flatnonzero(np.diff(batch)) + 1)
