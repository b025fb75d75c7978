"""`train`: check the arguments, open the corpora, make the vocabulary and ids, plan, and run.

PyTorch takes seconds to import. The modules that need it are imported as late as they can be, so
that bad input is refused at once.
"""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragoman.data.corpus import Corpus, CorpusLike, corpus_from_arguments, corpus_items
from dragoman.spec.bundle import Bundle
from dragoman.spec.config import ModelShape, Preset, is_number
from dragoman.spec.weights import checksum
from dragoman.system.errors import DragomanError
from dragoman.system.files import StrPath
from dragoman.system.light_installation import explain_missing_packages
from dragoman.text.tasks import PARSING, TRANSLATION
from dragoman.text.tokenizers.hf_tokenizer import HuggingFaceTokenizer
from dragoman.training.class_digest import class_digest
from dragoman.training.context import RunContext
from dragoman.training.distributed.user_code import locate_user_code
from dragoman.training.plan.corpora import (
    FurtherCorpus,
    SurveyedCorpus,
    corpus_arguments,
    further_corpora,
    survey_corpora,
    with_synthetic,
)
from dragoman.training.plan.planner import check_fine_tuning, filter_config
from dragoman.training.plan.settings import read_settings
from dragoman.training.preparation.vocabulary import encode_corpora, make_tokenizers
from dragoman.training.progress.callbacks import OnStep
from dragoman.training.progress.terminal import ProgressDisplay
from dragoman.training.run_folder import RunFolder
from dragoman.training.synthetic.back_translation import back_translations
from dragoman.training.synthetic.distillation import Teacher

if TYPE_CHECKING:
    from torch import nn

    from dragoman.training.distributed.ranks import Ranks


@explain_missing_packages()
def train(
    *corpus: CorpusLike,
    out: StrPath,
    valid: CorpusLike | None = None,
    langs: Sequence[str] | None = None,
    also: FurtherCorpus | Iterable[FurtherCorpus] | None = None,
    preset: Preset | None = None,
    config: StrPath | Mapping[str, Any] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    seed: int | None = None,
    from_model: StrPath | None = None,
    model: "type[nn.Module] | None" = None,
    on_step: OnStep | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    devices: int = 1,
    threads: int | None = None,
    quiet: bool = False,
    shape: ModelShape | None = None,
    monolingual: StrPath | Iterable[StrPath] | None = None,
    teacher: StrPath | None = None,
) -> Path:
    """Train a translator, and return its folder for `Translator.load`.

    With several budgets the first to run out ends the run. With none, it ends when validation
    stops improving. The same call again resumes a run that was cut short, and with a larger
    budget it trains on.

    >>> train("train.en", "train.de", out="en-de", minutes=5)

    Args:
        corpus: Two aligned files, one table (TSV, CSV or JSON Lines), a data set's name such as
            "multi30k:en-de", or a list of (source, target) pairs. Files of trees (.ptb or .mrg)
            train a parser.
        out: A new or empty folder. It always holds the best model so far.
        valid: A corpus to validate on. By default a data set's own, or a few held-out pairs.
        langs: The source and target language. They also pick a table's columns.
        also: A list of further corpora, in the same languages or others, for the same model. One
            that needs its own `langs` or `valid` is a dictionary of those and its `corpus`.
        preset: "auto" (the default), "tiny", "small", "student", "student-ssru", or the paper's
            "base" or "big".
        config: A TOML file of settings, or the same as a dictionary. Arguments win over it.
        minutes: A budget for the whole call, set-up included.
        steps: A budget in updates.
        epochs: A budget in passes over the corpus.
        seed: For the first weights, the batches and dropout. 1 by default.
        from_model: A model to fine-tune: a folder, a Hugging Face name or a pair like "en:de".
        model: A class of your own to train, such as a subclass of `paper.Transformer`. It is built
            as `model(config)`, and needs `encode` and `decode`.
        on_step: A function that is given a `Step` after each update. If it raises, the run is
            saved, and the same call resumes it.
        encoding: Of text files that have no byte-order mark.
        device: "cpu", "cuda", "cuda:N", "mps" (untried), or "auto" for a GPU if there is one.
        devices: How many GPUs of this machine to train on, or processes on a CPU.
        threads: How many CPU threads PyTorch uses, in the whole process.
        quiet: Show no progress on standard error, and no curve in a notebook.
        shape: "encoder-decoder" (the default), "decoder" or "encoder". A decoder learns to
            continue one file of plain text, or to translate pairs. An encoder learns by masking.
        monolingual: A file of text in the target language, or several. A reverse model is trained
            first, and its back-translations of that text join the pairs.
        teacher: A model to distil. Its translations of the sources join the pairs, and `corpus`
            may be source text alone. The preset is then "student" by default.

    Raises:
        DragomanError: The input is bad, `out` holds something else, or the loss became NaN.
    """
    started = time.monotonic()
    main_corpus = corpus_arguments(corpus_from_arguments(corpus), langs, valid)
    budget: dict[str, Any] = {"minutes": minutes, "steps": steps, "epochs": epochs}
    settings = read_settings(config, preset=preset, shape=shape, seed=seed, **budget)
    if teacher is not None and from_model is None and settings.preset == "auto":
        settings = replace(settings, preset="student")
    _check_user_code(model, on_step)
    context = RunContext(
        corpus_arguments=[main_corpus, *further_corpora(also)],
        encoding=encoding,
        monolingual=_monolingual_files(monolingual),
        teacher=teacher,
        settings=settings,
        from_model=from_model,
        model_class=model,
        folder=RunFolder(Path(out)),
        device=device,
        threads=threads,
        display=ProgressDisplay(quiet),
        on_step=on_step,
        started=started,
    )
    if not is_number(devices, whole=True) or devices < 1:
        raise DragomanError(f"--devices is {devices!r}, but must be a whole number from 1.")

    if "TORCHELASTIC_RUN_ID" in os.environ and os.environ["WORLD_SIZE"] != "1":
        _run_under_torchrun(context, devices)
    elif devices > 1:
        _launch_ranks(context, devices)
    else:
        _run(context)
    return context.folder.path


def _run(context: RunContext, ranks: "Ranks | None" = None) -> None:
    """A whole run, new or resumed. With several ranks, this is what rank 0 does."""
    _check_model(context)
    folder = context.folder
    with folder.claimed():
        # Open the corpora. With them, it is known whether the folder holds this same run.
        corpora = _open_corpora(context)
        identity = _identity(context, corpora)
        plan = folder.plan_to_resume(identity)
        if context.model_class:
            folder.check_class(context.model_class.__name__, class_digest(context.model_class))
        if folder.finished and folder.has_same_budget(identity):
            _check_finished_model(context)
            context.display.say(f"This run has already finished. Its model is in {folder.path}.")
            return

        from dragoman.training import prepare, summary
        from dragoman.training.distributed.ranks import Ranks
        from dragoman.training.loop.trainer import Trainer

        has_synthetic_pairs = context.monolingual or context.teacher
        seconds_spent = time.monotonic() - context.started if has_synthetic_pairs else 0.0
        ranks = ranks or Ranks.single(context.device, context.threads)
        with ranks.random_state_restored():
            # Make the vocabulary, and write the corpora to disk as token ids.
            settings, task = context.settings, corpora[0].corpus.task
            pairs = sum(survey.pairs for _, survey in corpora)
            filters = (
                plan.training if plan else filter_config(settings, context.base_config, task, pairs)
            )
            hardware = prepare.measure_hardware(context, filters.precision, ranks)
            tokenizers = make_tokenizers(context, corpora, filters, hardware, plan is not None)
            if plan and folder.has_same_budget(identity):
                share = plan.corpus_share
            else:
                share = prepare.share_to_prepare(context, corpora, tokenizers[0], hardware, plan)
            mixture = encode_corpora(context, corpora, tokenizers, filters, share, plan)

            # Plan. A resumed run keeps its plan, unless it is given another budget.
            if plan is None:
                plan = prepare.new_plan(
                    context, task, tokenizers[0], mixture, filters, ranks, hardware, seconds_spent
                )
            elif not folder.has_same_budget(identity):
                plan = prepare.with_new_budget(context, plan, mixture)
            plan = replace(plan, corpus_share=share)
            model_summary = summary.describe_model(context, plan)
            validation = prepare.make_validation(corpora, tokenizers, plan)
            folder.begin(identity, plan, settings)

            # Run.
            bundle = prepare.initial_bundle(context, corpora, tokenizers[0], mixture, plan)
            summary.show_corpora(context, corpora, mixture, validation, share)
            summary.show_plan(context, plan, model_summary, mixture, ranks)
            state = Trainer(context, plan, bundle, mixture, validation, ranks).run()
    summary.show_result(context, state)


def _open_corpora(context: RunContext) -> list[SurveyedCorpus]:
    """The user's corpora, followed by those that a teacher or a reverse model writes."""
    arguments, teacher = context.corpus_arguments, None
    if context.teacher is not None:
        if context.shape == "encoder":
            raise DragomanError("a lone encoder cannot translate, so leave out --teacher.")
        teacher = Teacher(context.teacher, context)
        arguments = [teacher.with_targets(corpus) for corpus in arguments]

    users_corpora = survey_corpora(arguments, context.encoding, context.base_model, context.shape)
    main_corpus = users_corpora[0].corpus
    if main_corpus.task == PARSING and (context.shape != "encoder-decoder" or teacher):
        raise DragomanError("a parser has both stacks and no teacher. Drop --shape and --teacher.")
    if context.base_model:
        _check_fits_corpus(context.base_model, str(context.from_model), main_corpus)

    corpora = users_corpora
    if teacher:
        for number, corpus in enumerate(users_corpora):
            if arguments[number] is context.corpus_arguments[number]:  # its targets are people's
                corpora = with_synthetic(corpora, teacher.retranslate(corpus))
    if context.monolingual:
        corpora = with_synthetic(corpora, back_translations(context, users_corpora, train=_run))
    return corpora


def _identity(context: RunContext, corpora: Sequence[SurveyedCorpus]) -> dict[str, Any]:
    """What must be the same for a run to be resumed.

    It is stored. A key that older releases lacked must be None for a run that they could make.
    """
    first, *further = corpora
    also = [[survey.fingerprint, *(corpus.languages or ())] for corpus, survey in further]
    return {
        "corpus": first.survey.fingerprint,
        "languages": list(first.corpus.languages or ()),
        "also": also or None,
        "monolingual": bool(context.monolingual) or None,
        "teacher": context.teacher is not None or None,
        "class": context.class_name,
        "from": checksum(context.base_model.weights, {}) if context.base_model else None,
        **asdict(context.settings),
    }


def _launch_ranks(context: RunContext, devices: int) -> None:
    """Start a process for each device. Each calls `train` again, under torchrun."""
    from dragoman.training.distributed.launch import launch
    from dragoman.training.distributed.ranks import check_devices

    check_devices(context.device, devices)
    main_corpus, *further = (corpus._asdict() for corpus in context.corpus_arguments)
    config = {key: value for key, value in asdict(context.settings).items() if value is not None}
    arguments = {
        **main_corpus,
        "also": further,
        "encoding": context.encoding,
        "monolingual": context.monolingual,
        "teacher": context.teacher,
        "config": config,
        "from_model": context.from_model,
        "out": context.folder.path,
        "device": context.device,
        "threads": context.threads,
        "quiet": context.display.quiet,
        "user_code": locate_user_code(model=context.model_class, on_step=context.on_step),
    }
    launch(devices, arguments)


def _run_under_torchrun(context: RunContext, devices: int) -> None:
    from dragoman.training.distributed.ranks import join_process_group
    from dragoman.training.loop.learner import follow

    if devices > 1:
        raise DragomanError(
            "the ranks have been started already. Under torchrun, leave out --devices. In a "
            'script, call train under `if __name__ == "__main__":`.'
        )
    with join_process_group(context.device, context.threads) as ranks:
        if ranks.rank == 0:
            _run(context, ranks)
        else:
            follow(context, ranks)


def _monolingual_files(monolingual: StrPath | Iterable[StrPath] | None) -> list[Path]:
    names = [] if monolingual is None else corpus_items(monolingual)
    if not all(isinstance(name, str | os.PathLike) for name in names):
        raise DragomanError("monolingual takes the names of files. Save the text as one.")
    return list(map(Path, names))


def _check_user_code(model_class: "type[nn.Module] | None", on_step: OnStep | None) -> None:
    if model_class is not None:
        from dragoman.model.custom_model import check_class

        check_class(model_class)
    if on_step is not None and not callable(on_step):
        raise DragomanError(f"on_step is {on_step!r}, but must be a function.")


def _check_model(context: RunContext) -> None:
    """Refuse settings, or a user's class, that don't fit the model that is to be trained."""
    if base_model := context.base_model:
        check_fine_tuning(context.settings, base_model.model)
        if base_model.class_name or context.model_class:
            from dragoman.model.custom_model import load_module

            load_module(base_model, context.model_class)  # which refuses a class that doesn't fit
    if context.model_class and context.shape != "encoder-decoder":
        raise DragomanError("a class of your own has both stacks, so leave out the shape.")


def _check_finished_model(context: RunContext) -> None:
    """Refuse a model that has been damaged since, or that the user's class no longer fits."""
    bundle = Bundle.load(context.folder.path)
    if context.model_class:
        from dragoman.model.custom_model import load_module

        load_module(bundle, context.model_class)


def _check_fits_corpus(base_model: Bundle, name: str, corpus: Corpus) -> None:
    if corpus.task == PARSING and isinstance(base_model.tokenizers.target, HuggingFaceTokenizer):
        raise DragomanError(f"{name} cannot become a parser. Start from a T5 or Marian model.")
    if corpus.task != TRANSLATION:
        return
    if base_model.tokenizers.task == PARSING:
        raise DragomanError(f"{name} is a parser, so give it trees (.ptb or .mrg).")
    if base_model.prefixes and not corpus.languages:
        raise DragomanError(
            f"{name} has several pairs of languages, and those of {corpus.name} are not known. "
            "Name them, as in --langs en de."
        )
