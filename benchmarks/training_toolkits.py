"""How each toolkit is installed, trained and made to translate, for the races of training."""

import json
import os
import re
import shutil
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from measuring import DRAGOMAN, install, run_command, training_records, write_config

from dragoman import Translator, import_model
from dragoman.data.corpus import Pair, open_corpus
from dragoman.spec.config import ModelConfig
from dragoman.system.machine import available_cores
from dragoman.text.tokenizers.tokenizer import START, Tokenizer

CORPUS = "multi30k:en-de"
SORTED_PAIRS = 29_000  # which Marian and eole sort by length at a time: all of Multi30k
LONGEST_OUTPUT = 200  # tokens
THREADS = int(os.environ.get("OMP_NUM_THREADS") or available_cores())

Progress = list[tuple[float, int, int]]
"""Seconds, steps and target tokens so far, at each of a run's reports."""


@dataclass(frozen=True)
class TrainingJob:
    """A run with Adam. `options` are specific to one toolkit, and override the other fields."""

    model: ModelConfig
    sentences: int  # in a step: the one unit in which no toolkit counts padding
    steps: int
    rate: float
    warmup: int
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def report_every(self) -> int:
        return max(1, self.steps // 20)


@dataclass(frozen=True)
class Run:
    seconds: float  # from raw text to the saved model
    peak_bytes: int
    progress: Progress

    def throughput(self) -> tuple[float, float]:
        """Target tokens a second, and a step, from the first report to the last."""
        seconds, steps, tokens = (
            b - a for a, b in zip(self.progress[0], self.progress[-1], strict=True)
        )
        return tokens / seconds, tokens / steps


class Dragoman:
    def __init__(self, precision: str = "auto"):
        self.name = "dragoman" if precision == "auto" else f"dragoman, {precision}"
        self.precision = precision

    def train(self, job: TrainingJob, folder: Path) -> Run:
        training = {
            "optimizer": "adam",
            "adam_rate": job.rate,
            "warmup_steps": job.warmup,
            "batch_tokens": round(job.sentences * mean_lengths(job.model.vocab_size)[1]),
            "validate_every": 10**9,
            "precision": self.precision,
        }
        write_config(folder / "config.toml", {"model": asdict(job.model), "training": training})
        return self.run(["--config", "config.toml", "--steps", str(job.steps)], folder)

    def run(self, options: Sequence[str], folder: Path) -> Run:
        started = time.monotonic()
        _, peak = run_command(
            [*DRAGOMAN, "train", CORPUS, "--out", "model", "--device", "cpu", *options], folder
        )
        progress = [
            (r["seconds"], r["step"], r["tokens"]) for r in training_records(folder / "model")
        ]
        return Run(time.monotonic() - started, peak, progress)

    def translate(self, folder: Path, sentences: Sequence[str], beam: int = 1) -> list[str]:
        translator = Translator.load(folder / "model", engine="torch")  # float32, as the others
        return translator.translate(sentences, beam=beam, raw=True)


@cache
def mean_lengths(vocab_size: int) -> tuple[float, ...]:
    """The mean lengths of a source and of a target, in tokens, with the end token."""
    pairs = open_corpus([CORPUS], "train").read()
    tokenizer = Tokenizer.learn([side for pair in pairs for side in pair], vocab_size)
    sides = zip(*pairs, strict=True)
    return tuple(1 + statistics.mean(map(len, map(tokenizer.encode, side))) for side in sides)


class ExternalToolkit:
    """Marian or eole. They read tokenised text, so our tokenizer runs within their time."""

    name: str
    requirements: Sequence[str]

    def __init__(self, environments: Path):
        self.bin = environments.resolve() / self.name.lower() / "bin"

    def install(self) -> None:
        install(self.bin.parent, self.requirements)

    def train(self, job: TrainingJob, folder: Path, pairs: Sequence[Pair] = ()) -> Run:
        """On `pairs`, or else on Multi30k."""
        started = time.monotonic()
        pairs = pairs or open_corpus([CORPUS], "train").read()
        tokenizer = Tokenizer.learn([s for pair in pairs for s in pair], job.model.vocab_size)
        (folder / "tokenizer.model").write_bytes(tokenizer.model)
        for side, name in enumerate(("source", "target")):
            encoded = tokenizer.encode_all([pair[side] for pair in pairs])
            _write_pieces(folder / name, (memoryview(text).cast("I") for text in encoded))
        config = self.configure(job, folder, [f"t{n}" for n in range(3, len(tokenizer))])
        (folder / "config.yml").write_text(json.dumps(config))  # JSON is YAML
        lines, peak = run_command(self.train_command(), folder)
        return Run(time.monotonic() - started, peak, self.read_progress(lines))

    def translate(self, folder: Path, sentences: Sequence[str], beam: int = 1) -> list[str]:
        raise NotImplementedError

    def configure(self, job: TrainingJob, folder: Path, pieces: list[str]) -> dict[str, Any]:
        raise NotImplementedError

    def train_command(self) -> list[str | Path]:
        raise NotImplementedError

    def read_progress(self, lines: list[tuple[float, str]]) -> Progress:
        raise NotImplementedError


def _write_pieces(path: Path, ids: Iterable[Sequence[int]]) -> None:
    """Writes each subword as its id, so that no toolkit's quoting rules matter."""
    lines = (" ".join(f"t{n}" for n in text) for text in ids)
    path.write_text("".join(f"{line}\n" for line in lines))


class Marian(ExternalToolkit):
    name = "Marian"
    requirements = ("pymarian==1.12.42",)

    def configure(self, job: TrainingJob, folder: Path, pieces: list[str]) -> dict[str, Any]:
        ids = {piece: number for number, piece in enumerate(["</s>", "<unk>", *pieces])}
        (folder / "vocab.yml").write_text(json.dumps(ids))
        model = job.model
        pre = model.norm == "pre"
        return {
            "type": "transformer",
            "train-sets": ["source", "target"],
            "vocabs": ["vocab.yml"] * 2,
            "enc-depth": model.encoder_layers,
            "dec-depth": model.decoder_layers,
            "dim-emb": model.d_model,
            "transformer-dim-ffn": model.d_ff,
            "transformer-heads": model.heads,
            "transformer-ffn-activation": "relu",
            "transformer-preprocess": "n" if pre else "",
            "transformer-postprocess": "da" if pre else "dan",
            "transformer-postprocess-top": "n" if pre else "",
            "transformer-no-bias": not model.bias,
            "output-omit-bias": True,
            "tied-embeddings-all": True,
            "transformer-dropout": model.dropout,
            "transformer-dropout-attention": model.attention_dropout,
            "transformer-dropout-ffn": model.ff_dropout,
            "label-smoothing": 0.1,
            "cost-type": "ce-sum",
            "optimizer-params": [0.9, 0.98, 1e-9],
            "learn-rate": job.rate,
            "lr-warmup": job.warmup,
            "clip-norm": 0,
            "max-length": 256,
            "mini-batch": job.sentences,
            "maxi-batch": SORTED_PAIRS // job.sentences + 1,
            "shuffle-in-ram": True,
            "data-threads": 1,
            "after": f"{job.steps}u",
            "disp-freq": job.report_every,
            "cpu-threads": THREADS,
            "sync-sgd": True,
            "workspace": 512 if model.d_model < 512 else 4000,
            "seed": 1,
            "overwrite": True,
            **job.options,
        }

    def train_command(self) -> list[str | Path]:
        return [
            self.bin / "python",
            "-c",
            "import _pymarian; _pymarian.Trainer('-c config.yml').train()",
        ]

    def translate(self, folder: Path, sentences: Sequence[str], beam: int = 1) -> list[str]:
        """By our search, since pymarian 1.12.42's leaves out a norm of pre-norm's earlier keys."""
        pieces = Tokenizer((folder / "tokenizer.model").read_bytes()).pieces[START + 1 :]
        (saved := folder / "saved").mkdir()
        ids = {piece: number for number, piece in enumerate(["</s>", "<unk>", *pieces])}
        (saved / "vocab.json").write_text(json.dumps(ids))
        shutil.copy(folder / "model.npz", saved)
        for name in ("source.spm", "target.spm"):
            shutil.copy(folder / "tokenizer.model", saved / name)
        import_model(saved, out=folder / "model")
        return Dragoman().translate(folder, sentences, beam)

    def read_progress(self, lines: list[tuple[float, str]]) -> Progress:
        matches = ((at, re.search(r"Up\. (\d+) .* after ([\d,]+)", line)) for at, line in lines)
        return [(at, int(m[1]), int(m[2].replace(",", ""))) for at, m in matches if m]


class Eole(ExternalToolkit):
    name = "eole"
    dtype = "fp32"
    # eole's requirements bring in speech and data set packages that training never imports.
    requirements = (
        f"torch=={version('torch').partition('+')[0]}",
        "aiohttp configargparse ctranslate2 fastapi huggingface_hub jinja2 numpy pillow "
        "pyahocorasick pydantic pyonmttok pyyaml rapidfuzz requests rich sacrebleu safetensors "
        "sentencepiece six tokenizers torch-optimi uvicorn",
        "--no-deps eole==0.6.4",
    )

    def configure(self, job: TrainingJob, folder: Path, pieces: list[str]) -> dict[str, Any]:
        (folder / "vocab").write_text("".join(f"{piece}\t1\n" for piece in pieces))
        model = job.model
        return {
            "seed": 1,
            "report_every": job.report_every,
            "share_vocab": True,
            "src_vocab": "vocab",
            "src_vocab_size": len(pieces) + 4,
            "vocab_size_multiple": 1,
            "data": {"corpus_1": {"path_src": "source", "path_tgt": "target"}},
            "training": {
                "model_path": "model",
                "compute_dtype": self.dtype,
                "self_attn_backend": "pytorch",
                "log_attention_entropy": False,
                "num_workers": 0,
                "bucket_size": SORTED_PAIRS,
                "batch_type": "sents",
                "batch_size": job.sentences,
                "normalization": "tokens",
                "optim": "adam",
                "adam_beta2": 0.98,
                "learning_rate": job.rate,
                "decay_method": "cosine",
                "warmup_steps": job.warmup,
                "train_steps": job.steps,
                "valid_steps": 10**9,
                "save_checkpoint_steps": 10**9,
                "max_grad_norm": 0,
                "label_smoothing": 0.1,
                "dropout": [model.dropout],
                "attention_dropout": [model.attention_dropout],
                "param_init_method": "xavier_uniform",
                **job.options,
            },
            "model": {
                "architecture": "transformer",
                "hidden_size": model.d_model,
                "heads": model.heads,
                "transformer_ff": model.d_ff,
                "add_qkvbias": model.bias,
                "add_ffnbias": model.bias,
                "generator_bias": False,
                "share_embeddings": True,
                "share_decoder_embeddings": True,
                "embeddings": {
                    "word_vec_size": model.d_model,
                    "position_encoding_type": "SinusoidalInterleaved",
                },
                "encoder": {"layers": model.encoder_layers},
                "decoder": {"layers": model.decoder_layers},
            },
        }

    def train_command(self) -> list[str | Path]:
        return [self.bin / "eole", "train", "-config", "config.yml"]

    def translate(self, folder: Path, sentences: Sequence[str], beam: int = 1) -> list[str]:
        tokenizer = Tokenizer((folder / "tokenizer.model").read_bytes())
        _write_pieces(folder / "input", map(tokenizer.encode, sentences))
        options = f"-model_path model -src input -output output -beam_size {beam} -batch_size 64"
        options += f" -max_length {LONGEST_OUTPUT} -self_attn_backend pytorch -compute_dtype fp32"
        run_command([self.bin / "eole", "predict", *options.split()], folder)
        lines = (folder / "output").read_text().splitlines()
        return [tokenizer.decode([*map(int, re.findall(r"t(\d+)", line))]) for line in lines]

    def read_progress(self, lines: list[tuple[float, str]]) -> Progress:
        """A report gives the mean target tokens of its steps."""
        progress = [(0.0, 0, 0)]
        for at, line in lines:
            if m := re.search(r"Step +(\d+)/.* bsz: *\d+/ *(\d+)/", line):
                _, steps, tokens = progress[-1]
                progress.append((at, int(m[1]), tokens + (int(m[1]) - steps) * int(m[2])))
        return progress[1:]
