"""A run's tokenizers, and its corpora as token ids on disk. A resumed run uses both again."""

from collections.abc import Sequence
from itertools import chain
from random import Random

from dragoman.data.encoded_corpus import ids_file
from dragoman.data.mixture import Mixture
from dragoman.spec.config import TrainingConfig
from dragoman.system.errors import DragomanError
from dragoman.system.files import atomic_write
from dragoman.system.machine import available_cores
from dragoman.text.tasks import PARSING, PLAIN_TEXT_TASKS, TRANSLATION
from dragoman.text.tokenizers.tokenizer import Tokenizer
from dragoman.text.tokenizers.tokenizer_pair import TOKENIZER_FILE, TokenizerPair
from dragoman.text.tokenizers.tree_tokenizer import TreeForm, TreeTokenizer
from dragoman.training.context import RunContext
from dragoman.training.plan.corpora import SurveyedCorpus, mixed_sample
from dragoman.training.plan.language_prefixes import BACK_TRANSLATED, prefixes_for_corpora
from dragoman.training.plan.planner import vocabulary_size
from dragoman.training.plan.settings import Plan
from dragoman.training.plan.tuned_recipe import Hardware
from dragoman.training.preparation.encoding import encode_corpus
from dragoman.training.run_folder import RunFolder

# To learn a vocabulary from. More texts would take longer, and change only its rarest tokens.
_TEXTS_PER_TOKEN, _LEAST_TEXTS = 20, 160_000


def make_tokenizers(
    context: RunContext,
    corpora: Sequence[SurveyedCorpus],
    filters: TrainingConfig,
    hardware: Hardware,
    is_resumed: bool,
) -> list[TokenizerPair]:
    """The tokenizers of each corpus. They differ only in the prefix that asks for its languages."""
    if context.base_model:
        sources = (source for _, survey in corpora for source, _ in survey.sample)
        characters = chain.from_iterable(sources)
        tokenizers = context.base_model.tokenizers.with_extra_characters(characters)
    elif is_resumed:
        tokenizer = _load_tokenizer(context.folder)
        tokenizers = TokenizerPair(tokenizer, tokenizer)
    else:
        tokenizer = _learn_tokenizer(context, corpora, hardware)
        with atomic_write(context.folder.state / TOKENIZER_FILE) as partial:
            partial.write_bytes(tokenizer.model)
        tokenizers = TokenizerPair(tokenizer, tokenizer)

    task = corpora[0].corpus.task
    if task == PARSING:
        return [_for_trees(tokenizers, filters.tree_form, corpora[0])]
    if task in PLAIN_TEXT_TASKS:
        # A decoder-only model starts each text from START. An encoder reads it as any other text.
        text = tokenizers.source.with_suffix_ids().with_prefix(tokenizers.source.base_prefix)
        return [TokenizerPair(text, text if context.shape == "encoder" else text.with_prefix(""))]
    if context.shape == "decoder":
        tokenizers = tokenizers.for_decoder_only()
    prefixes = prefixes_for_corpora(corpora, context.base_model)
    pairs = [corpus.languages for corpus, _ in corpora]
    return [tokenizers.with_prefix(prefixes[p]) if p in prefixes else tokenizers for p in pairs]


def encode_corpora(
    context: RunContext,
    corpora: Sequence[SurveyedCorpus],
    tokenizers: Sequence[TokenizerPair],
    filters: TrainingConfig,
    share: float,
    resumed_plan: Plan | None,
) -> Mixture:
    """Write the ids of the pairs that pass the filters into the run's folder, and open them."""
    folder, cores = context.folder, context.threads or available_cores()
    is_unchanged = resumed_plan is not None and resumed_plan.corpus_share == share
    for number, (corpus, survey) in enumerate(corpora):
        if not (is_unchanged and ids_file(folder.state, number).exists()):
            encode_corpus(
                corpus, survey, tokenizers[number], filters, folder.state, number, share, cores
            )
    if resumed_plan:
        return folder.mixture(len(corpora), resumed_plan.sampling_temperature)
    return folder.mixture(len(corpora), context.settings.temperature)


def _load_tokenizer(folder: RunFolder) -> Tokenizer:
    path = folder.state / TOKENIZER_FILE
    if not path.exists():  # a run that has once finished has only its model's copy
        path = folder.path / TOKENIZER_FILE
    try:
        return Tokenizer(path.read_bytes())
    except (OSError, RuntimeError):
        raise DragomanError(f"{path} is missing or altered. Use a new --out.") from None


def _learn_tokenizer(
    context: RunContext, corpora: Sequence[SurveyedCorpus], hardware: Hardware
) -> Tokenizer:
    sample = mixed_sample(corpora, context.settings.temperature)
    is_translator = corpora[0].corpus.task == TRANSLATION
    if is_translator:
        texts = [side for pair in sample for side in pair]
        characters = sum(survey.characters for _, survey in corpora)
    else:  # the target is a tree, which is no text, or else a copy of the source
        texts = [source for source, _ in sample]
        characters = sum(map(len, texts))
    alphabet = len(set("".join(texts)))
    may_sample = is_translator and context.model_class is None
    size = vocabulary_size(context.settings, characters, alphabet, hardware, may_sample)
    prefixes = prefixes_for_corpora(corpora, context.base_model)
    tags = sorted({prefix.strip() for prefix in prefixes.values() if prefix})
    if context.monolingual:
        tags.append(BACK_TRANSLATED)
    if len(texts) > (enough := max(_LEAST_TEXTS, _TEXTS_PER_TOKEN * size)):
        texts = Random(0).sample(texts, enough)
    return Tokenizer.learn(texts, size, tags)


def _for_trees(
    tokenizers: TokenizerPair, form: TreeForm, treebank: SurveyedCorpus
) -> TokenizerPair:
    """Add tokens for the trees' labels. A model that is a parser already keeps those it has."""
    if tokenizers.task == PARSING:
        return tokenizers
    source, target = tokenizers.with_prefix("")  # any prefix was there to ask for a translation
    trees = (tree for _, tree in treebank.survey.sample)
    return TokenizerPair(source, TreeTokenizer.for_trees(target, form, trees))
