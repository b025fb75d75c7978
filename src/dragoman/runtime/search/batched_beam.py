"""Beam search as tensors, for a batch of requests with the same settings and any `Rules`.

A step reads nothing back from the device, and changes only tensors that exist already. So it can
be captured as a CUDA graph, and replayed without Python. `Beam` is its reference.
"""

import math
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dragoman.model.batch_layout import Packed, pack, upload
from dragoman.model.caches.beam_cache import BeamCache
from dragoman.model.caches.interface import PaddedKeyValues
from dragoman.model.layers.blocks import attention_weights
from dragoman.model.network import Network
from dragoman.runtime.search.batched_rules import NO_TOKEN, BatchedRules, is_repeat, padded
from dragoman.runtime.search.beam import length_penalty
from dragoman.runtime.search.interfaces import NO_STEPS, Hypothesis, Request, Steps
from dragoman.runtime.search.rules import Rules
from dragoman.text.tokenizers.tokenizer import END, START

Ids = Sequence[int]


def shared_settings(request: Request) -> Hashable:
    """What the requests of one batch must have in common."""
    tokenizer = request.constraint.tokenizer if isinstance(request.constraint, Rules) else None
    return request.search, request.keeps_steps, frozenset(request.stops), tokenizer


class BatchedSearch:
    """A hypothesis is a place in a [sentences, width] grid. An empty place has an infinite cost."""

    def __init__(
        self, model: Network, requests: Sequence[Request], unwritable: Ids, dtype: torch.dtype
    ):
        first, device = requests[0], model.device
        self.model, self.requests, self.dtype = model, requests, dtype
        self.width, self.nbest, alpha, self.margin = first.search
        self.steps = max(request.longest_output for request in requests) + 1  # at most, with END
        grid = (len(requests), self.width)

        packed = pack([[*request.source, END] for request in requests], device)
        with self._in_half_precision():
            source = model.encode_source(packed)
        self.source = [
            PaddedKeyValues(*(x.contiguous() for x in layer.padded())) for layer in source
        ]
        like = self.source[0].key
        self.cache = BeamCache(len(source), model.spec.heads, *grid, self.steps, like)

        vocabulary = torch.arange(model.config.vocab_size)
        self.rules = BatchedRules(requests, self.width, self.steps, len(vocabulary), device)
        self.is_unwritable = torch.isin(vocabulary, torch.tensor(list(unwritable))).to(device)
        self.is_final = torch.isin(vocabulary, torch.tensor([END, *first.stops])).to(device)
        prefixes = [request.prefix for request in requests]
        self.prefixes = padded(prefixes, device, self.steps)  # [sentences, steps]
        self.longest = upload(np.array([[request.longest_output] for request in requests]), device)
        penalties = [length_penalty(step + 1, alpha) for step in range(self.steps + 1)]
        self.penalties = upload(np.array(penalties), device)  # by the count of tokens before END

        def filled(shape: tuple[int, ...], value: float, kind: torch.dtype) -> Tensor:
            return torch.full(shape, value, dtype=kind, device=device)

        # The live hypotheses. Costs are added up in float64, as they are in Python.
        self.tokens = filled(grid, START, torch.long)
        self.costs = filled(grid, math.inf, torch.float64)
        self.costs[:, 0] = 0

        # The finished ones, best first. An end is step · width + place.
        best = (len(requests), self.nbest)
        self.best_scores = filled(best, -math.inf, torch.float64)
        self.best_costs = filled(best, math.inf, torch.float64)
        self.best_ends = filled(best, 0, torch.long)
        self.best_lengths = filled(best, 0, torch.long)  # without END

        # What each step put in each place.
        self.written = filled((self.steps, *grid), 0, torch.long)
        self.parents = filled((self.steps, *grid), 0, torch.long)
        self.log_probs = filled((self.steps, *grid), 0, torch.float32)
        shape = (self.steps, *grid, len(source), like.size(2))  # [..., layers, source length]
        self.attention = filled(shape, 0, torch.float32) if first.keeps_steps else None

    def is_over(self) -> bool:
        """Whether no hypothesis is live. This waits for the device."""
        return bool(self.costs.isinf().all())

    def step(self) -> None:
        step, width = self.cache.step, self.width
        forced = self.prefixes.index_select(1, step)  # [sentences, 1]
        is_searching = forced == NO_TOKEN
        needed = self.rules.tokens_needed()  # [sentences, width]
        options, tokens, has_required = self._options(forced, needed)  # [sentences, width, options]
        costs, chosen = (self.costs[..., None] - options).flatten(1).sort(dim=1, stable=True)
        prune_above = costs[:, :1] + self.margin
        if self.rules.offers_tokens:
            banks = self.rules.tokens_needed_after(tokens).masked_fill(tokens == END, 0)
            order = _interleaved(banks.flatten(1).gather(1, chosen) * has_required, costs.isinf())
            costs, chosen = costs.gather(1, order), chosen.gather(1, order)
            prune_above = prune_above.masked_fill(has_required, math.inf)
        costs, chosen = costs[:, :width], chosen[:, :width]
        parents = chosen // options.size(-1)
        tokens = tokens.flatten(1).gather(1, chosen)

        self.written.index_copy_(0, step, tokens[None])
        self.parents.index_copy_(0, step, parents[None])
        self.log_probs.index_copy_(0, step, options.flatten(1).gather(1, chosen).float()[None])

        has_ended = self.is_final[tokens] & is_searching
        max_cost = self._finish(costs.masked_fill(~has_ended, math.inf), step + (tokens != END))
        is_pruned = (costs > prune_above) | (costs >= max_cost)
        self.costs.copy_(costs.masked_fill(has_ended | is_pruned, math.inf))
        self.tokens.copy_(tokens)
        self.rules.advance(parents, tokens, is_searching)
        self.cache.reorder(parents)

    def _options(self, forced: Tensor, needed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What `Beam.choices` and the stepper come to: each hypothesis's scores and their tokens.

        An option that it may not take scores −∞. The third result is whether a sentence has a live
        hypothesis that has yet to write certain tokens, [sentences, 1].
        """
        log_probs = self._log_probs()  # [sentences, width, vocabulary]
        is_searching, tokens_left = forced == NO_TOKEN, self.longest - self.cache.step
        is_banned = self.rules.banned_tokens()
        is_banned[..., END] |= needed > 0
        offered = self.rules.offered_tokens(is_banned)
        is_banned |= self.is_unwritable | (self.is_final & (needed > 0)[..., None])
        is_required = (needed > 0) & (offered != NO_TOKEN).any(dim=-1)
        ends_early = self.is_final[offered.clamp(min=0)] & (needed > 0)[..., None]
        offered = offered.masked_fill(ends_early, NO_TOKEN)

        # In the prefix and at the limit of length, there is one token to write, or none.
        has_choice = is_searching & (tokens_left > 0)
        only = torch.where(is_searching, torch.where(needed > 0, NO_TOKEN, END), forced)
        only = only.masked_fill(has_choice, NO_TOKEN)
        offered = offered.masked_fill(~has_choice[..., None], NO_TOKEN)
        is_free = has_choice & ~(is_required & (needed >= tokens_left))

        count = min(self.width, log_probs.size(-1))
        scores, likeliest = log_probs.masked_fill(is_banned, -math.inf).topk(count)
        likeliest = likeliest.masked_fill(scores.isinf() | ~is_free[..., None], NO_TOKEN)
        tokens = torch.cat([likeliest, offered, only[..., None]], dim=-1)
        is_absent = tokens == NO_TOKEN
        if self.rules.offers_tokens:
            is_absent |= is_repeat(tokens)
        tokens = tokens.clamp(min=0)
        options = log_probs.gather(2, tokens).double()
        options = options.masked_fill(is_absent | options.isnan(), -math.inf)

        options = torch.where(is_searching[..., None], self.rules.reweigh(options, tokens), options)
        has_required = (is_required & self.costs.isfinite()).any(dim=1, keepdim=True)
        return options, tokens, has_required & is_searching

    def _log_probs(self) -> Tensor:
        self.cache.advance()
        with self._in_half_precision():
            newest = Packed(self.tokens.flatten(), self.cache.layout)
            y = self.model.decode_step(newest, self.source, self.cache)
        if self.attention is not None:
            self.attention.index_copy_(0, self.cache.step, self._cross_attention()[None])

        # The logits stay in float32: in bfloat16, T5's would be rounded to multiples of 0.25.
        return self.model.logits(y.float()).log_softmax(-1).view(*self.tokens.shape, -1)

    def _cross_attention(self) -> Tensor:
        """[sentences, width, layers, source length], summed over the heads."""
        layers = []
        for layer, (key, _, visible) in zip(self.cache.layers, self.source, strict=True):
            assert layer.last_query is not None
            query = self.cache.layout.split_heads(layer.last_query[0], key.size(1))
            layers.append(attention_weights(query.float(), key.float(), visible).sum(dim=1))
        return torch.stack(layers, dim=2)

    def _finish(self, costs: Tensor, lengths: Tensor) -> Tensor:
        """Keep the best that end now. Returns the cost past which none can displace one."""
        step = self.cache.step
        ends = step * self.width + torch.arange(self.width, device=costs.device)
        scores = torch.cat([self.best_scores, -costs / self.penalties[lengths]], dim=1)
        order = scores.argsort(dim=1, descending=True, stable=True)[:, : self.nbest]
        self.best_scores.copy_(scores.gather(1, order))
        kept = (self.best_costs, self.best_ends, self.best_lengths)
        for best, new in zip(kept, (costs, ends.expand_as(costs), lengths), strict=True):
            best.copy_(torch.cat([best, new], dim=1).gather(1, order))

        # Until there are `nbest`, both of these are infinite.
        cannot_win = -self.best_scores[:, -1:] * self.penalties[self.longest]
        growth = self.penalties[step + 1] / self.penalties[self.best_lengths[:, -1:]]
        return torch.minimum(cannot_win, (self.margin + self.best_costs[:, -1:]) * growth)

    def _in_half_precision(self) -> AbstractContextManager[Any]:
        if self.dtype == torch.float32:
            return nullcontext()
        return torch.autocast(self.model.device.type, self.dtype, cache_enabled=False)

    def results(self) -> list[list[Hypothesis]]:
        taken = int(self.cache.step)
        written, parents = self.written[:taken].cpu().numpy(), self.parents[:taken].cpu().numpy()
        log_probs = self.log_probs[:taken].cpu().numpy()
        attention = None if self.attention is None else self.attention[:taken].cpu().numpy()
        best = (self.best_scores.tolist(), self.best_costs.tolist(), self.best_ends.tolist())

        results = []
        for sentence, (request, *ranked) in enumerate(zip(self.requests, *best, strict=True)):
            hypotheses = []
            for score, cost, end in zip(*ranked, strict=True):
                if cost == math.inf:
                    break
                places = _backtrack(parents[:, sentence], *divmod(end, self.width))
                times = np.arange(len(places) - 1)
                tokens = written[times, sentence, places[1:]].tolist()
                is_stopped = tokens[-1] != END  # END then follows at no cost
                steps = NO_STEPS
                if attention is not None:
                    weights = attention[times, sentence, places[:-1], :, : len(request.source) + 1]
                    scores = log_probs[times, sentence, places[1:]].tolist() + [0.0] * is_stopped
                    last = weights[-1].tobytes() * is_stopped
                    steps = Steps(tuple(scores), weights.tobytes() + last)
                output = tuple(tokens if is_stopped else tokens[:-1])
                hypotheses.append(Hypothesis(output, -cost, score, steps))
            results.append(hypotheses)
        return results


def _interleaved(banks: Tensor, is_absent: Tensor) -> Tensor:
    """The order that takes the first of each bank, then the second of each, and so on.

    All three are [sentences, candidates]. The absent come last.
    """
    count = banks.size(1)
    banks, by_bank = banks.sort(dim=1, stable=True)
    ranks = torch.arange(count, device=banks.device) - torch.searchsorted(banks, banks)
    ranks = ranks.masked_fill(is_absent.gather(1, by_bank), count)
    return by_bank.gather(1, ranks.argsort(dim=1, stable=True))


def _backtrack(parents: Any, step: int, place: int) -> list[int]:
    """A hypothesis's place before the first step, and after each up to this one."""
    places = [place]
    for earlier in range(step, -1, -1):
        places.append(int(parents[earlier, places[-1]]))
    return places[::-1]
