import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import encode

from dragoman import DragomanWarning
from dragoman.data.batches import BatchStream, collate
from dragoman.data.mixture import Mixture, epoch_sizes
from dragoman.text.tokenizers.tokenizer import END, START

UNFILTERED = {"drop_duplicates": False, "drop_slipped": False, "max_ratio": 0}


def encoded(folder, lengths, max_length=256, held_out=()):
    pairs = [("s" * source, "t" * target) for source, target in lengths]
    return Mixture([encode(folder, pairs, held_out, max_length=max_length, **UNFILTERED)])


def lengths_of(passes):
    return [(len(s), len(t)) for batch in passes for s, t in zip(*batch, strict=True)]


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1),
    st.integers(1, 400),
    st.integers(1, 400),
    st.integers(1, 5),
)
def test_an_epoch_has_each_pair_once_in_passes_that_fit(
    tmp_path_factory, lengths, size, room, ranks
):
    stream = BatchStream(encoded(tmp_path_factory.mktemp("ids"), lengths), size, seed=3)
    seen = []
    for step in range(stream.steps_per_epoch, 2 * stream.steps_per_epoch):
        shares = [stream.batch(step, rank, ranks) for rank in range(ranks)]
        passes = [part for share in shares for part in share.passes(room)]
        assert sorted(lengths_of(passes)) == sorted(lengths_of([stream.batch(step)])) != []
        assert stream.target_tokens(step) == sum(t + 1 for _, t in lengths_of(passes))
        seen += lengths_of(passes)
        for batch in passes:
            longest = 1 + max(map(len, batch.sources + batch.targets))
            assert batch.padded_tokens == len(batch.sources) * longest
            assert len(batch.sources) == 1 or batch.padded_tokens <= room
    assert Counter(seen) == Counter(lengths)


def test_steps_hold_like_lengths_and_the_tokens_asked_for(tmp_path):
    lengths = [(n, n) for n in np.random.default_rng(0).integers(5, 60, 3000).tolist()]
    stream = BatchStream(encoded(tmp_path, lengths), 2000, seed=1)
    for step in range(stream.steps_per_epoch):
        assert stream.target_tokens(step) == pytest.approx(2000, rel=0.05)
        assert np.std(lengths_of([stream.batch(step)])) < 0.5 * np.std(lengths)


def test_a_step_depends_on_the_seed_and_its_number_alone(tmp_path):
    corpus = encoded(tmp_path, [(1 + n % 37, 1 + n % 23) for n in range(300)])
    stream = BatchStream(corpus, 400, seed=1)
    in_order = [stream.batch(step) for step in range(30)]
    assert BatchStream(corpus, 400, seed=1).batch(25) == in_order[25]
    assert BatchStream(corpus, 400, seed=2).batch(25) != in_order[25]
    assert in_order[stream.steps_per_epoch] != in_order[0]


def test_long_and_held_out_pairs_are_left_out_and_the_rest_stay_aligned(tmp_path):
    with pytest.warns(DragomanWarning, match=r"2 pairs longer than max_length \(5 tokens\)"):
        corpus = encoded(tmp_path, [(1, 2), (6, 1), (3, 3), (1, 6), (5, 4)], 5, {"sss"})
    assert corpus.pairs(np.arange(2)) == [([115], [116] * 2), ([115] * 5, [116] * 4)]
    assert (corpus.epoch_pairs, corpus.target_tokens) == (2, 8)


def test_collating_shifts_the_targets_right_and_pads_nothing():
    encoder, decoder, labels = collate([[10], [11, 12]], [[20, 21], [22]], "encoder-decoder")
    assert (encoder.ids.tolist(), encoder.lengths.tolist()) == ([10, END, 11, 12, END], [2, 3])
    assert (decoder.ids.tolist(), decoder.lengths.tolist()) == ([START, 20, 21, START, 22], [3, 2])
    assert (labels.tolist(), decoder.scored) == ([20, 21, END, 22, END], None)


def test_a_decoder_only_model_reads_its_source_and_is_scored_on_its_target_alone():
    encoder, decoder, labels = collate([[10], [11, 12, 13]], [[20, 21], [22]], "decoder")
    assert encoder is decoder
    assert decoder.ids.tolist() == [10, 20, 21, 11, 12, 13, 22]
    assert decoder.ids[decoder.scored].tolist() == [10, 20, 21, 13, 22]
    assert labels.tolist() == [20, 21, END, 22, END]


def test_an_encoder_only_model_reads_its_source_alone():
    encoder, decoder, _ = collate([[10], [11, 12]], [[20], [22]], "encoder")
    assert encoder is decoder
    assert encoder.ids.tolist() == [10, END, 11, 12, END]


def mixture(tmp_path_factory, sizes, temperature):
    """A pair's source tells its corpus, and its target its number there."""
    corpora = []
    for letter, size in zip("abc", sizes, strict=False):
        pairs = [(letter, str(number)) for number in range(size)]
        corpora.append(encode(tmp_path_factory.mktemp("ids"), pairs, **UNFILTERED))
    return Mixture(corpora, temperature)


@pytest.mark.parametrize(
    ("temperature", "sizes"), [(1, [100, 10_000]), (2, [1000, 10_000]), (100, [9550, 10_000])]
)
def test_a_higher_temperature_evens_the_corpora_out(temperature, sizes):
    assert epoch_sizes([100, 10_000], temperature) == sizes


@settings(max_examples=25)
@given(st.lists(st.integers(1, 60), min_size=2, max_size=3), st.floats(1, 9), st.integers(1, 3))
def test_an_epoch_of_a_mixture_has_each_corpus_evenly_and_in_its_share(
    tmp_path_factory, sizes, temperature, ranks
):
    corpus = mixture(tmp_path_factory, sizes, temperature)
    stream, seen = BatchStream(corpus, 30, seed=3), Counter()
    for step in range(stream.steps_per_epoch, 2 * stream.steps_per_epoch):
        shares = [stream.batch(step, rank, ranks) for rank in range(ranks)]
        assert shares[0] == BatchStream(corpus, 30, seed=3).batch(step, 0, ranks)  # as on resuming
        pairs = [(bytes(s), bytes(t)) for share in shares for s, t in zip(*share, strict=True)]
        assert stream.target_tokens(step) == sum(len(target) + 1 for _, target in pairs) > 0
        seen.update(pairs)
    for letter, size, share in zip(b"abc", sizes, epoch_sizes(sizes, temperature), strict=False):
        counts = [count for (source, _), count in seen.items() if source[0] == letter]
        assert (len(counts), sum(counts)) == (size, share)
        assert max(counts) - min(counts) <= 1


def test_one_corpus_keeps_the_batches_that_stored_runs_resume_with(tmp_path):
    stream = BatchStream(encoded(tmp_path, [(1 + n % 37, 1 + n % 23) for n in range(300)]), 40, 1)
    assert lengths_of([stream.batch(100)]) == [(30, 21), (33, 16)]


def test_the_papers_batches_are_collated_as_any_others():
    """A last source with a decoder's prompt sends all of them the general way."""
    rng = random.Random(0)
    sources, targets = (
        [[rng.randrange(3, 40) for _ in range(rng.randrange(5))] for _ in range(30)] for _ in "st"
    )
    quick = collate(sources, targets, "encoder-decoder")
    general = collate([*sources, [5, START]], [*targets, []], "encoder-decoder")
    assert quick.labels.tolist() == general.labels[:-1].tolist()
    for stack, expected in zip(quick[:2], general[:2], strict=True):
        assert stack.lengths.tolist() == expected.lengths[:-1].tolist()
        assert stack.ids.tolist() == expected.ids[: -expected.lengths[-1]].tolist()
