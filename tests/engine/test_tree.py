from hypothesis import given
from hypothesis import strategies as st

from polymath.engine.tree import ROOT, PrefixTree, split_by_budget

SEQUENCES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=12)


@given(SEQUENCES)
def test_a_tree_has_one_node_for_each_distinct_prefix(sequences):
    tree = PrefixTree()
    for sequence in sequences:
        path = tree.paths[tree.extend(ROOT, sequence)]
        assert [tree.tokens[node] for node in path] == sequence
    assert len(tree) == len({tuple(s[: n + 1]) for s in sequences for n in range(len(s))})


@given(SEQUENCES, st.integers(1, 30), st.booleans())
def test_batches_hold_every_row_once_and_keep_to_the_budget(sequences, budget, share):
    batches = split_by_budget(sequences, budget, share)
    assert sorted(row for batch in batches for row in batch) == list(range(len(sequences)))
    for batch in batches:
        tree = PrefixTree()
        for row in batch:
            tree.extend(ROOT, sequences[row])
        size = len(tree) if share else len(batch) * max(len(sequences[row]) for row in batch)
        assert size <= budget or len(batch) == 1


def test_rows_that_share_a_prefix_are_batched_together():
    first, second = [1] * 10, [2] * 10
    assert split_by_budget([[*first, 3], [*second, 3], [*first, 4]], 12, True) == [[0, 2], [1]]
