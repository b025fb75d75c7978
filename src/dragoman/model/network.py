"""The fast, general network: whatever a `Spec` describes, with its tensors under the spec's names.

`dragoman.paper` is its plain reference. Training and the search give it packed batches. People
can call it on padded ones, just as they call the paper's model.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from dragoman.model.batch_layout import PAD, Layout, Packed, TokenPositions
from dragoman.model.caches.interface import KeyValueCache, KeyValues, PackedKeyValues
from dragoman.model.initialisation import adjust, reset_table
from dragoman.model.interface import Model
from dragoman.model.kernels.operations import Dropout, Linear, linear
from dragoman.model.layers.activations_and_norms import ACTIVATIONS, make_norm
from dragoman.model.layers.blocks import (
    BLOCKS,
    AttentionRecord,
    CrossAttention,
    Layer,
    LayerContext,
)
from dragoman.model.layers.positions import RelativePositions, make_bias, sinusoids
from dragoman.model.layers.sliding_window import Window
from dragoman.model.loss import Kernel, fused_loss, label_log_probs, loss_and_gradient
from dragoman.model.modified_modules import refuse_changed_forward
from dragoman.spec.architecture import Block, Spec, Stack, Wavelengths
from dragoman.spec.config import ModelConfig
from dragoman.system.errors import DragomanError

Source = Sequence[KeyValues]
"""The encoder's output, as the keys and values of each decoder layer."""

_COMPILATIONS_PER_STACK = 8  # what PyTorch allows one function, which here serves every stack


class Network(Model):
    """Each stack has three attributes, such as `encoder`, `encoder_norm` and `encoder_bias`.

    A model with one stack has only that stack's.
    """

    embedding: Tensor
    encoder: nn.ModuleList
    decoder: nn.ModuleList

    def __init__(self, config: ModelConfig):
        super().__init__()
        self.config, self.spec = config, Spec(config)
        self.dropout = Dropout(config.dropout)
        self._loss_kernel: Kernel = loss_and_gradient

        stacks = self.spec.stacks.values()
        for stack in stacks:
            layers = (Layer(blocks, stack, self.spec) for blocks in stack.layers)
            self.add_module(stack.name, nn.ModuleList(layers))
        for stack in stacks:
            norm = make_norm(config) if stack.final_norm else nn.Identity()
            self.add_module(f"{stack.name}_norm", norm)
        for stack in stacks:
            bias = make_bias(config, stack.is_causal) if stack.has_self_attention else None
            setattr(self, f"{stack.name}_bias", bias)
            if stack.embedding_norm:
                self.add_module(stack.embedding_norm, make_norm(config))
        if transform := self.spec.transform:
            self.add_module(transform.matrix, Linear(config.d_model, config.d_model, config.bias))
            self.add_module(transform.norm, make_norm(config))
        if name := self.spec.pooled_dense:  # `runtime.embeddings` applies it, for every engine
            self.add_module(name, Linear(config.d_model, config.pooled_size, True))

        self._add_tables()
        adjust(self, config)

    def _add_tables(self) -> None:
        """The tensors outside the layers. In the paper, one matrix has all of these roles."""
        spec, shapes = self.spec, self.spec.tensors
        embeddings = [stack.embedding for stack in spec.stacks.values()]
        positions = [stack.position_embedding for stack in spec.stacks.values()]
        for name in ("embedding", *positions, *embeddings, spec.output):
            if name and not hasattr(self, name):
                table = nn.Parameter(torch.empty(shapes[name]))
                reset_table(table)
                self.register_parameter(name, table)
        bias = nn.Parameter(torch.zeros(shapes[spec.output_bias])) if spec.output_bias else None
        self.output_bias = bias

    @property
    def output_matrix(self) -> Tensor:
        return getattr(self, self.spec.output)

    # Padded batches, [batch, length], as in `paper.Transformer`

    def encode(self, source: Tensor, source_mask: Tensor) -> Tensor:
        """The memory, [batch, source length, d_model]. It is zero at the padding."""
        layout = Layout.of_mask(source_mask)
        ids = layout.unpad(source[..., None])[:, 0]
        return layout.pad(self._run_stack("encoder", Packed(ids, layout)))

    def decode(
        self, target: Tensor, memory: Tensor | None = None, source_mask: Tensor | None = None
    ) -> Tensor:
        """A vector for each target token, [batch, target length, d_model]."""
        source: Source = ()
        if memory is not None and source_mask is not None:
            source_layout = Layout.of_mask(source_mask)
            source = self._keys_and_values(source_layout.unpad(memory), source_layout)
        batch, length = target.shape
        layout = Layout([length] * batch, target.device)
        return layout.pad(self._run_stack("decoder", Packed(target.flatten(), layout), source))

    def logits(self, y: Tensor) -> Tensor:
        """[..., d_model] → [..., vocabulary]"""
        if not self.spec.has_output:
            raise DragomanError("this model has no output layer. Its `encode` gives vectors.")
        return linear(self._transformed(y), self.output_matrix, self.output_bias)

    def _transformed(self, y: Tensor) -> Tensor:
        if not self.spec.transform:
            return y
        matrix, norm = map(self.get_submodule, self.spec.transform)
        return norm(ACTIVATIONS[self.config.activation](matrix(y)))

    def forward(self, source: Tensor, target: Tensor | None = None) -> Tensor:
        """Logits for the token after each of the target's, [batch, target length, vocabulary].

        A model with one stack takes one text. An encoder's logits are for the tokens themselves.
        """
        if self.config.shape == "decoder":
            return self.logits(self.decode(source))
        # Within a sentence, PAD's id is an imported model's unknown token, and must be seen.
        tokens_from_here = (source != PAD).flip(1).cumsum(1).flip(1)
        source_mask = (tokens_from_here > 0).unsqueeze(1)
        memory = self.encode(source, source_mask)
        if self.config.shape == "encoder":
            return self.logits(memory)
        if target is None:
            raise DragomanError("this model has a decoder too, so give it a target.")
        return self.logits(self.decode(target, memory, source_mask))

    # Packed batches

    def encode_packed(self, source: Packed) -> Tensor:
        """The encoder's output, [tokens, d_model]."""
        self._refuse_skipped_changes()
        return self._run_stack("encoder", source)

    def encode_source(self, source: Packed) -> list[PackedKeyValues]:
        """The start of a search: the source's keys and values for each decoder layer."""
        return self._keys_and_values(self.encode_packed(source), source.layout)

    def decode_step(self, newest: Packed, source: Source, cache: KeyValueCache) -> Tensor:
        """A step of a search: a vector, [hypotheses, d_model], for each one's newest token.

        The layout of `newest` groups the hypotheses by source sentence.
        """
        return self._run_stack("decoder", newest, source, cache=cache)

    def outputs(
        self, source: Packed, target: Packed, records: dict[str, AttentionRecord] | None = None
    ) -> Tensor:
        """The hidden states that the logits are made of, [scored tokens, d_model], for whole texts.

        An encoder-only model reads only `source`, and a decoder-only model only `target`.
        """
        self._refuse_skipped_changes()
        keys_and_values: Source = ()
        if "encoder" in self.spec.stacks:
            y = self._run_stack("encoder", source, records=records, for_loss=True)
        if self.spec.last_stack.source:
            keys_and_values = self._keys_and_values(y, source.layout)
        if "decoder" in self.spec.stacks:
            y = self._run_stack("decoder", target, keys_and_values, records=records, for_loss=True)
        return self._transformed(y if target.scored is None else y.index_select(0, target.scored))

    def record_attention(self, source: Packed, target: Packed) -> dict[str, AttentionRecord]:
        """What each attention block did, by its name, such as decoder.0.cross_attention."""
        records: dict[str, AttentionRecord] = {}
        self.outputs(source, target, records)
        return records

    def _run_stack(
        self,
        name: str,
        tokens: Packed,
        source: Source = (),
        *,
        cache: KeyValueCache | None = None,
        records: dict[str, AttentionRecord] | None = None,
        for_loss: bool = False,
    ) -> Tensor:
        stack, where = self.spec.stacks[name], cache or tokens.layout
        table = getattr(self, stack.embedding)
        # A sparse gradient is quicker, but only where it joins the logits' dense one.
        sparse = for_loss and tokens.ids.is_cpu and table is self.output_matrix
        x = nn.functional.embedding(tokens.ids, table, sparse=sparse)
        x = self.with_positions(x * self.spec.embedding_scale, where, stack)
        if stack.embedding_norm:
            x = self.get_submodule(stack.embedding_norm)(x)
        x = self.dropout(x)

        may_use_blocks = cache is None and records is None  # both of those need full attention
        relative = self._relative_positions_by_layer(stack, where, may_use_blocks)
        for number, layer in enumerate(getattr(self, name)):
            context = LayerContext(
                tokens.layout,
                relative[number],
                source=source[number] if source else None,
                cache=cache.layers[number] if cache else None,
                records=None if records is None else {},
            )
            x = layer(x, context)
            if records is not None and context.records:
                for kind, record in context.records.items():
                    records[f"{name}.{number}.{kind}"] = record
        return getattr(self, f"{name}_norm")(x)

    def with_positions(self, x: Tensor, where: TokenPositions, stack: Stack) -> Tensor:
        """Embedded tokens plus their positions, for the schemes that add any."""
        if self.config.positions == "sinusoidal":
            positions = torch.arange(where.longest, device=x.device)
            table = sinusoids(
                positions, self.config.d_model, Wavelengths(self.config.sinusoid_base)
            )
            return x + table.index_select(0, where.positions)
        if stack.position_embedding:
            table = getattr(self, stack.position_embedding)
            return x + table.index_select(0, where.positions) * self.spec.embedding_scale
        return x

    def _relative_positions_by_layer(
        self, stack: Stack, where: TokenPositions, may_use_blocks: bool
    ) -> list[RelativePositions]:
        """Layers whose self-attention has the same window and the same RoPE share theirs."""
        first_blocks = [layer[0] for layer in stack.layers]
        distinct = {(block.window, block.rope): block for block in first_blocks}
        made = {
            key: self._relative_positions(stack, block, where, may_use_blocks)
            for key, block in distinct.items()
        }
        return [made[block.window, block.rope] for block in first_blocks]

    def _relative_positions(
        self, stack: Stack, block: Block, where: TokenPositions, may_use_blocks: bool
    ) -> RelativePositions:
        """The schemes of positions that act within self-attention, and the sliding window.

        Unless it `may_use_blocks`, the window is a mask on full attention.
        """
        config, relative = self.config, RelativePositions()
        if block.rope:
            relative = relative._replace(
                sinusoids=sinusoids(where.positions, config.d_k, block.rope)
            )

        by_distance = getattr(self, f"{stack.name}_bias")
        if block.window and where.longest > block.window + 1:
            window = Window(block.window, config.global_tokens, by_distance)
            if may_use_blocks:
                return relative._replace(window=window)
            return relative._replace(bias=window.bias(where.query_positions, where.key_positions))
        if by_distance is not None:
            distances = where.key_positions - where.query_positions[..., None]
            return relative._replace(bias=by_distance(distances))
        return relative

    def _keys_and_values(self, memory: Tensor, layout: Layout) -> list[PackedKeyValues]:
        blocks = (cast(CrossAttention, layer.cross_attention) for layer in self.decoder)
        return [block.keys_and_values(memory, layout) for block in blocks]

    def _refuse_skipped_changes(self) -> None:
        """Refuse those changes by a user that the packed methods would silently skip."""
        refuse_changed_forward(self)
        for name, method in _PADDED_METHODS.items():
            if name in self.__dict__ or getattr(type(self), name) is not method:
                raise DragomanError(
                    f"the network's {name} has been replaced, which translating and scoring would "
                    "skip. Change one of its layers, or override it in a paper.Transformer."
                )
        for name, part, expected in self._packed_parts():
            if not isinstance(part, expected):
                raise DragomanError(
                    f"the network's {name} has been replaced by a {type(part).__name__}, which "
                    "cannot take packed batches and a cache. Replace it in a paper.Transformer."
                )

    def _packed_parts(self) -> Iterator[tuple[str, nn.Module, type[nn.Module]]]:
        """The modules that are given a `LayerContext`, each with its name and its proper class."""
        for stack in self.spec.stacks:
            for number, layer in enumerate(getattr(self, stack)):
                yield f"{stack}.{number}", layer, Layer
                for kind in layer.kinds:
                    if kind != "feed_forward":
                        yield f"{stack}.{number}.{kind}", getattr(layer, kind), BLOCKS[kind]

    # What `Model` asks for

    @property
    def module(self) -> nn.Module:
        return self

    def loss(
        self, source: Packed, target: Packed, labels: Tensor, smoothing: float, r_drop: float = 0.0
    ) -> Tensor:
        y, matrix = self.outputs(source, target), self.output_matrix
        return fused_loss(y, matrix, labels, smoothing, self._loss_kernel, self.output_bias, r_drop)

    def label_log_probs(self, source: Packed, target: Packed, labels: Tensor) -> Tensor:
        y = self.outputs(source, target)
        return label_log_probs(y, self.output_matrix, labels, self.output_bias)

    def attention_weights(self, source: Packed, target: Packed) -> dict[str, Tensor]:
        return {
            name: record.weights for name, record in self.record_attention(source, target).items()
        }

    def layer_matrices(self) -> dict[str, Tensor]:
        return {
            f"{name}.weight": module.weight
            for name, module in self.named_modules()
            if isinstance(module, Linear)
        }

    def compile_parts(self) -> None:
        """Layer by layer, so that one compilation serves a whole stack."""
        limits = torch._dynamo.config
        needed = _COMPILATIONS_PER_STACK * len(self.spec.stacks)
        limits.recompile_limit = max(limits.recompile_limit, needed)
        # Or two lengths that happen to be equal in the first batch would be taken to stay so.
        torch.fx.experimental._config.use_duck_shape = False
        for module in self.modules():
            if isinstance(module, Layer):
                module.compile(dynamic=True)
        self._loss_kernel = torch.compile(loss_and_gradient, dynamic=True)


_PADDED_METHODS = {
    name: getattr(Network, name) for name in ("forward", "encode", "decode", "logits")
}
