from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanWarning
from dragoman.data.batches import BatchStream
from dragoman.data.corpus import Corpus
from dragoman.data.encoded import EncodedCorpus, encode_corpus


class Letters:
    def encode(self, text):
        return list(text.encode())


def encoded(folder, lengths, max_length=256, held_out=()):
    pairs = [("s" * source, "t" * target) for source, target in lengths]
    encode_corpus(Corpus("pairs", None, pairs), held_out, Letters(), max_length, folder)
    return EncodedCorpus(folder)


def lengths_of(passes):
    return [(len(s), len(t)) for batch in passes for s, t in zip(*batch, strict=True)]


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1),
    st.integers(1, 400),
    st.integers(1, 400),
)
def test_an_epoch_has_each_pair_once_in_passes_that_fit(tmp_path_factory, lengths, step, room):
    stream = BatchStream(encoded(tmp_path_factory.mktemp("ids"), lengths), step, room, seed=3)
    steps = [stream.passes(stream.steps_per_epoch + n) for n in range(stream.steps_per_epoch)]
    assert all(steps)
    assert Counter(pair for passes in steps for pair in lengths_of(passes)) == Counter(lengths)
    for batch in (batch for passes in steps for batch in passes):
        longest = 1 + max(map(len, batch.sources + batch.targets))
        assert len(batch.sources) == 1 or len(batch.sources) * longest <= room


def test_steps_hold_like_lengths_and_the_tokens_asked_for(tmp_path):
    lengths = [(n, n) for n in np.random.default_rng(0).integers(5, 60, 3000).tolist()]
    stream = BatchStream(encoded(tmp_path, lengths), 2000, 4096, seed=1)
    for step in range(stream.steps_per_epoch):
        passes = stream.passes(step)
        assert sum(batch.target_tokens for batch in passes) == pytest.approx(2000, rel=0.05)
        assert np.std(lengths_of(passes)) < 0.5 * np.std(lengths)


def test_a_step_depends_on_the_seed_and_its_number_alone(tmp_path):
    corpus = encoded(tmp_path, [(1 + n % 37, 1 + n % 23) for n in range(300)])
    stream = BatchStream(corpus, 400, 4096, seed=1)
    in_order = [stream.passes(step) for step in range(30)]
    assert BatchStream(corpus, 400, 4096, seed=1).passes(25) == in_order[25]
    assert BatchStream(corpus, 400, 4096, seed=2).passes(25) != in_order[25]
    assert in_order[stream.steps_per_epoch] != in_order[0]


def test_long_and_held_out_pairs_are_left_out_and_the_rest_stay_aligned(tmp_path):
    with pytest.warns(DragomanWarning, match=r"2 pairs longer than max_length \(5 tokens\)"):
        corpus = encoded(tmp_path, [(1, 2), (6, 1), (3, 3), (1, 6), (5, 4)], 5, {"sss"})
    assert [corpus.pair(0), corpus.pair(1)] == [([115], [116] * 2), ([115] * 5, [116] * 4)]
    assert (len(corpus), corpus.target_tokens) == (2, 8)
