import pytest

from dragoman.data.datasets import phrasebook
from dragoman.model.custom_model import load_module
from dragoman.spec.bundle import Bundle
from dragoman.spec.config import TrainingConfig
from dragoman.system import native_modules
from dragoman.text.tasks import TRANSLATION
from dragoman.training.loop.validation import Validation, ValidationSet


def scores(model, **training):
    bundle, config = Bundle.load(model), TrainingConfig(**training)
    valid = ValidationSet(phrasebook.pairs("valid"), bundle.tokenizers, config, TRANSLATION)
    return Validation({"en:zh": valid}, config).run(load_module(bundle, None))


@pytest.mark.skipif(not native_modules.engine, reason="the native engine was not built")
@pytest.mark.parametrize("training", [{"precision": "int8"}, {"low_rank": 4}], ids=str)
def test_a_run_of_cheap_steps_is_validated_in_int8_with_nearly_the_same_scores(
    model, training, monkeypatch
):
    in_float = scores(model)
    monkeypatch.delattr("dragoman.training.loop.validation.TorchEngine")
    in_int8 = scores(model, **training)
    assert in_int8["valid_loss"] == pytest.approx(in_float["valid_loss"], abs=0.02)
    assert in_int8["valid_bleu"] == pytest.approx(in_float["valid_bleu"], abs=2)
