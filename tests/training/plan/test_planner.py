from types import SimpleNamespace

import pytest
from support.paths import ROOT

from dragoman.spec.config import ModelConfig
from dragoman.training.plan.planner import make_plan, vocabulary_size
from dragoman.training.plan.schedule import rate_factor
from dragoman.training.plan.settings import read_settings
from dragoman.training.plan.tuned_recipe import Hardware

LAPTOP, GPU = Hardware(False, 1e11), Hardware(True, 5e14)


def corpus_of(tokens):
    sizes = {"target_tokens": tokens, "epoch_tokens": tokens, "epoch_pairs": tokens // 17}
    return SimpleNamespace(corpora=[None], **sizes)


def plan(tokens=500_000, device=LAPTOP, config=None, **arguments):
    settings = read_settings(config, **arguments)
    size = vocabulary_size(settings, 10 * tokens, 100, device, may_sample=True)
    return make_plan(settings, corpus_of(tokens), size, device, None)


@pytest.mark.parametrize(
    ("preset", "shape", "dropout", "steps", "averaging"),
    [
        ("base", (512, 2048, 8), 0.1, 100_000, (5, 1500)),
        ("big", (1024, 4096, 16), 0.3, 300_000, (20, 600)),
    ],
)
def test_base_and_big_are_the_papers(preset, shape, dropout, steps, averaging):
    chosen = plan(preset=preset)
    model, recipe = chosen.model, chosen.training
    assert model == ModelConfig(
        37_000, 6, 6, *shape, 64, 64, "post", True, "xavier", dropout, 0.1, 0.1
    )
    assert (recipe.optimizer, recipe.weight_decay, recipe.clip_norm) == ("adam", 0, 0)
    assert (recipe.label_smoothing, recipe.batch_tokens, chosen.max_steps) == (0.1, 25_000, steps)
    assert (recipe.average_last, recipe.validate_every) == averaging
    for step in (1, 100, 4000, 4001, steps):
        equation_3 = shape[0] ** -0.5 * min(step**-0.5, step * 4000**-1.5)
        assert recipe.adam_rate * rate_factor(recipe, step, step / steps) == pytest.approx(
            equation_3
        )


def test_base_starts_from_small_weights_if_its_batches_are_smaller_than_the_papers():
    small = {"training": {"batch_tokens": 1000}}
    assert plan(preset="base", config=small).model.init == "small"
    assert plan(preset="base", config=small | {"model": {"init": "xavier"}}).model.init == "xavier"


def test_r_drop_comes_with_a_budget_that_would_learn_the_corpus_by_heart():
    assert plan(epochs=12).training.r_drop == plan(minutes=600).training.r_drop == 1
    without = [
        plan(),
        plan(epochs=11),
        plan(minutes=600, tokens=10**8),
        plan(epochs=50, preset="base"),
        plan(epochs=50, config={"model": {"dropout": 0}}),
        plan(epochs=50, config={"training": {"r_drop": 0}}),
    ]
    assert [chosen.training.r_drop for chosen in without] == [0] * len(without)


def test_minutes_with_r_drop_are_planned_for_half_as_many_epochs():
    with_it = plan(minutes=240, preset="small")
    without = plan(minutes=120, preset="small", config={"training": {"r_drop": 0}})
    assert with_it.training.r_drop == 1
    assert with_it.model == without.model
    assert with_it.training.batch_tokens == without.training.batch_tokens


def test_auto_follows_the_corpus_the_device_and_the_budget():
    assert plan(tokens=10_000).size == plan(minutes=1).size == "tiny"
    assert plan().size == plan(minutes=30).size == plan(device=GPU, minutes=1).size == "small"
    assert plan(tokens=10**8).size == "small"
    assert plan(tokens=10**8, device=GPU).size == "base-sized"
    assert plan(tokens=10_000).model.vocab_size < plan().model.vocab_size
    short, long = plan(epochs=2), plan(epochs=50)
    assert short.model.dropout < long.model.dropout
    assert short.training.batch_tokens < long.training.batch_tokens


def test_a_large_corpus_gets_a_larger_model_as_its_budget_grows():
    def sizes(unit, amounts, tokens=10**8, device=LAPTOP):
        return [plan(tokens, device, **{unit: amount}).size for amount in amounts]

    ladder = ["small", "medium", "base-sized"]
    assert sizes("minutes", [0.2, 60, 60 * 24, 60 * 24 * 20]) == ["tiny", *ladder]
    assert sizes("epochs", [0.1, 1, 5]) == sizes("steps", [1000, 20_000, 100_000]) == ladder
    assert sizes("epochs", [0.1, 1, 5], device=GPU) == ladder
    assert [sizes("epochs", [100], tokens)[0] for tokens in (5 * 10**6, 2 * 10**7, 10**8)] == ladder
    assert plan(10**8, epochs=5, minutes=60).size == "small"


def test_a_cpus_vocabulary_doubles_once_corpus_and_budget_are_both_large():
    def size(tokens=10**8, **arguments):
        return plan(tokens, **arguments).model.vocab_size

    short = [size(minutes=10), size(steps=1000), size(epochs=0.05), size(5 * 10**6, epochs=20)]
    assert short == [8000] * 4
    assert [size(minutes=60), size(steps=5000), size(epochs=0.1), size()] == [16_000] * 4
    assert size(preset="tiny") == size(preset="student") == 8000
    assert vocabulary_size(read_settings(None), 10**9, 100, LAPTOP, may_sample=False) == 8000


def test_with_a_sampled_softmax_a_larger_vocabulary_is_expected_to_take_no_longer():
    def speed(vocab_size, corpus_tokens):
        return LAPTOP.tokens_a_second(ModelConfig(vocab_size), corpus_tokens)

    assert speed(16_000, 10**8) == speed(8000, 10**8)
    assert speed(16_000, 10**5) < speed(8000, 10**5)


def test_a_gpus_vocabulary_suits_its_matrix_products():
    sizes = [vocabulary_size(read_settings(None), 10**n, 300, GPU, True) for n in range(3, 10)]
    assert [size % 8 for size in sizes] == [0] * len(sizes)


def test_only_a_large_corpus_on_a_cpu_is_trained_with_cheaper_steps():
    def steps_of(chosen):
        return chosen.training.sampled_tokens, chosen.training.precision

    assert steps_of(plan(tokens=10**7)) == (512, "int8")
    exact = [plan(), plan(tokens=10**7, device=GPU), plan(tokens=10**7, preset="base")]
    assert {steps_of(chosen) for chosen in exact} == {(0, "auto")}
    own = {"training": {"sampled_tokens": 0, "precision": "float32"}}
    assert steps_of(plan(tokens=10**7, config=own)) == (0, "float32")


def test_a_large_corpus_gets_local_heads_and_embeddings_that_decay_over_the_run():
    short, long, longer = (
        plan(10**8, preset="small", epochs=epochs) for epochs in (0.001, 0.25, 1)
    )
    assert (long.model.init, long.training.adam_rate) == ("local", 0.002)
    assert [run.training.embedding_decay for run in (short, long, longer)] == [1, 0.35, 0.175]
    assert plan(tokens=10**8, device=GPU).model.init == "local"
    assert plan(tokens=10**8, config={"model": {"init": "small"}}).model.init == "small"
    for other in (plan(), plan(tokens=10**8, preset="base")):
        assert other.model.init != "local" and not other.training.embedding_decay


def test_settings_win_over_the_preset_and_arguments_over_the_file():
    config = {"epochs": 3, "model": {"heads": 16, "d_v": 8}, "training": {"warmup_steps": 9}}
    chosen = plan(preset="base", config=config, minutes=2)
    assert (chosen.model.heads, chosen.model.d_k, chosen.model.d_v) == (16, 32, 8)
    assert chosen.training.adam_rate == pytest.approx((512 * 9) ** -0.5)
    assert (chosen.max_steps, chosen.max_seconds) == (None, 120)


def test_only_a_long_run_on_a_gpu_is_compiled():
    assert plan(preset="base", device=GPU).training.compile
    assert not plan(preset="base").training.compile
    assert not plan(preset="base", device=GPU, steps=100).training.compile
    assert not plan(
        preset="base", device=GPU, config={"training": {"compile": False}}
    ).training.compile


def test_the_english_french_recipe_has_the_papers_changes():
    model = plan(config=ROOT / "recipes/wmt14-en-fr-big.toml").model
    assert (model.d_model, model.vocab_size, model.dropout) == (1024, 32_000, 0.1)


def test_every_recipe_gives_a_plan():
    recipes = list((ROOT / "recipes").glob("*.toml"))
    assert recipes
    open_ended = [
        recipe.stem
        for recipe in recipes
        if "[variants]\n" not in recipe.read_text() and not plan(config=recipe).max_steps
    ]
    assert open_ended == ["table-3"]  # whose runs end when validation stops improving
