"""`--recipe best` of the WNUT and CoNLL jobs, with a tiny encoder and generated posts."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.overrides import TorchFunctionMode

from data_prep.encoders.encoder import Encoder
from data_prep.encoders.source import EncoderSource
from models.encoder_tagger import EncoderTagger
from papertune import Trial, open_run
from papertune.cli.commands import main
from search_spaces import conll, wnut
from tests.papertune.toy import run_without_ray
from tests.tiny_encoder import save_tiny_encoder
from tests.tune_jobs.tagged_data import PARTS, entities, predicted, write_posts
from tune_jobs import conll_grid, wnut_search
from tune_jobs.objectives.training import best_weights


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def posts(tmp_path):
    return write_posts(tmp_path / "posts")


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


def best_job(script, posts, encoder, **flags):
    options = script.Options(recipe="best", data=str(posts), encoder=str(encoder), **flags)
    return script.make_job(options)


@pytest.mark.parametrize(("script", "start"), [(wnut_search, wnut.BEST), (conll_grid, conll.BEST)])
@pytest.mark.slow
def test_a_search_then_predict(script, start, posts, encoder, tmp_path, capsys):
    encoder, out = shutil.copytree(encoder, tmp_path / "encoder"), tmp_path / "run"
    job = best_job(script, posts, encoder, out=out)
    assert not job.exhibits[0].published  # which are of another corpus
    fixed = {"batch_size": 8, "projection": 32, "learning_rate": 0.02}
    flags = {"trials": 1, "confirm": 1, "epochs": 3, "set": [f"{n}={v}" for n, v in fixed.items()]}
    search, confirm = run_without_ray(job, out, **flags)
    assert (start | fixed).items() <= search.params.items()
    assert "test_entity_f1" not in search.metrics
    assert confirm.metrics["test_entity_f1"] == 1

    found = EncoderSource.find(str(encoder))
    saved = json.loads((open_run(out).model_folder() / "model.json").read_text())
    assert saved["encoder"] == {"name": str(encoder), "revision": found.revision}
    expected = [[("Cy", "per"), ("Rome", "loc")], [("Bo", "per"), ("Oslo", "loc")]]
    columns = "Cy O\nleft O\nRome O\n. O\n\nBo O\nleft O\nOslo O\n. O\n"
    for content in ("Cy left Rome.\nBo left Oslo.\n", columns):
        assert entities(predicted(capsys, out, tmp_path / "new.txt", content)) == expected

    save_tiny_encoder(encoder, seed=1)
    assert main(["predict", str(out), str(tmp_path / "new.txt")]) == 2
    assert "the encoder's files have changed" in capsys.readouterr().err
    command = [job.name.removesuffix("_best"), "--recipe", "best", "--epochs", "3"]
    assert main([*command, f"--data={posts}", f"--encoder={encoder}", f"--out={out}"]) == 2
    assert "its encoder came from" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("wnut-search", "--encoder needs --recipe best"),
        ("conll-grid --recipe paper", "--encoder needs --recipe best"),
        ("wnut-search --recipe best --vectors glove.txt", "takes no --vectors"),
        ("conll-grid --recipe best --architecture []", "--architecture is for"),
        ("conll-grid --recipe best --set hiden=3", "Did you mean 'hidden'"),
        ("conll-grid --recipe best --cpus-per-trial 9999", "9999"),
        ("wnut-search --recipe best --set training=authors", "training=authors needs"),
        ("wnut-search --recipe best --set tuned_layers=0,7", "has 6 layers, so 7 cannot be tuned"),
        ("conll-grid --recipe best --set tuned_layers=0..4", "cannot be a range"),
        ("conll-grid --recipe best --set encoder-rate=1e-5", "tuned_layers"),
        ("wnut-search --recipe best --dry-run", ""),
    ],
)
def test_bad_flags_and_a_dry_run_encode_nothing(
    arguments, message, posts, encoder, tmp_path, cache_folder, capsys
):
    flags = [f"--data={posts}", f"--encoder={encoder}", f"--out={tmp_path / 'run'}"]
    assert main([*arguments.split(), *flags]) == (2 if message else 0)
    assert message in capsys.readouterr().err
    assert not cache_folder.exists()
    assert not (tmp_path / "run").exists()


def test_only_the_training_set_in_use_is_encoded(posts, encoder, tmp_path):
    (posts / "syntax").mkdir()
    (posts / "syntax/train.final.featured").write_text("Di B-per\nran O\n")
    for training, part in [("official", "train"), ("authors", "authors")]:
        flags = {"set": [f"training={training}"], "out": tmp_path / "run"}
        job = best_job(wnut_search, posts, encoder, **flags)
        assert set(job.data.encoded) == {part, "validation", "test"}


def test_each_epoch_draws_its_share_of_posts_without_an_entity(
    posts, encoder, tmp_path, monkeypatch
):
    with (posts / "train.conll").open("a") as file:
        for length in range(5, 17):  # which tells these twelve from the others, of four words
            file.write("\n")
            file.writelines(f"a\t{place + 1}\tV\t0\t_\tO\n" for place in range(length))
    epochs, loss = [], EncoderTagger.loss

    def spy(self, vectors, lengths, *rest):
        epochs.append(sorted(lengths))
        return loss(self, vectors, lengths, *rest)

    monkeypatch.setattr(EncoderTagger, "loss", spy)
    job = best_job(wnut_search, posts, encoder, out=tmp_path / "run")
    params = next(job.space.grid()) | {"no_entity_share": 0.25, "batch_size": 100}
    job.objective(Trial(params=params, data=job.data, epochs=2, checkpoint_dir=tmp_path / "c"))
    assert [lengths[:-3] for lengths in epochs] == [[4] * PARTS["train"]] * 2
    first, second = (set(lengths[-3:]) - {4} for lengths in epochs)
    assert len(first) == len(second) == 3
    assert first != second


@pytest.mark.slow
def test_tuned_layers_are_saved_and_predict(posts, encoder, tmp_path, capsys):
    out = tmp_path / "run"
    fixed = ["tuned_layers=2", "encoder_rate=0.02", "learning_rate=0.02", "batch_size=8"]
    job = best_job(conll_grid, posts, encoder, out=out, set=fixed)
    _, confirm = run_without_ray(job, out, trials=1, confirm=1, epochs=3, set=fixed)
    assert confirm.metrics["test_entity_f1"] == 1
    saved = load_file(open_run(out).model_folder() / "model.safetensors")
    assert {name.split(".")[2] for name in saved if name.startswith("top.")} == {"0", "1"}
    found = predicted(capsys, out, tmp_path / "new.txt", "Cy left Rome.\n")
    assert entities(found) == [[("Cy", "per"), ("Rome", "loc")]]


def test_the_top_layers_learn_at_their_own_rate_and_in_a_copy(posts, encoder, tmp_path):
    """Adam's first step moves a weight by the rate."""
    job = best_job(wnut_search, posts, encoder, out=tmp_path / "run", set=["tuned_layers=0,1,3"])
    params = next(job.space.grid()) | {"batch_size": 100, "weight_decay": 0}
    params |= {"tuned_layers": 1, "encoder_rate": 3e-5, "learning_rate": 0.01}
    trial = Trial(params=params, data=job.data, checkpoint_dir=tmp_path / "c")
    job.objective(trial)
    tuned = best_weights(trial)
    before = load_file(encoder / "model.safetensors")["encoder.layer.5.output.dense.weight"]
    moved = abs(tuned["top.layers.0.output.dense.weight"] - before.numpy())
    assert moved.max() == pytest.approx(3e-5, rel=0.01)
    assert abs(tuned["recurrent.layers.0.bias_hh_l0"]).max() == pytest.approx(0.01, rel=0.01)
    assert torch.equal(job.data.top.layers[-1].output.dense.weight, before)


class OneDevice(TorchFunctionMode):
    """Makes the meta device stand in for a GPU: tensors may not mix, and come back as ones."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        tensors = [each for each in args if isinstance(each, torch.Tensor) and each.ndim]
        if function is torch.Tensor.cpu and args[0].is_meta:
            return torch.ones_like(args[0], device="cpu")
        if function is torch.Tensor.__bool__ and args[0].is_meta:  # the CRF checks its mask
            return True
        if function is not torch._has_compatible_shallow_copy_type:
            assert len({tensor.device for tensor in tensors}) < 2, function
        return function(*args, **kwargs or {})


def test_encoding_keeps_to_its_device(encoder):
    with OneDevice():
        on_meta = Encoder(EncoderSource.find(str(encoder)), device="meta")
        assert (on_meta.encode([["Ann", "left"]]).vectors.values > 0).all()


def test_a_training_step_keeps_to_the_trials_device(posts, encoder, tmp_path, monkeypatch):
    def one_step(trial, model, *, loss, **_):
        model.to(trial.device).train()
        loss(np.arange(3)).backward()
        return {name: weight.grad.device.type for name, weight in model.named_parameters()}

    job = best_job(wnut_search, posts, encoder, out=tmp_path / "run", set=["tuned_layers=2"])
    monkeypatch.setattr("tune_jobs.objectives.tagging.best.train", one_step)
    monkeypatch.setattr(torch.Tensor, "is_cuda", property(lambda tensor: tensor.is_meta))
    params = next(job.space.grid()) | {"tuned_layers": 2, "encoder_rate": 1e-4}
    with OneDevice():
        devices = job.objective(Trial(params=params, data=job.data, device="meta"))
    assert devices["top.layers.0.output.dense.weight"] == "meta"
    assert set(devices.values()) == {"meta"}


@pytest.mark.parametrize(("share", "device"), [(None, "cuda"), (0, "cpu")])
def test_a_gpu_encodes_unless_trials_get_none(share, device, posts, encoder, monkeypatch):
    asked = []
    monkeypatch.setattr("papertune.run", lambda *_: None)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("tune_jobs.objectives.tagging.best.encoded", lambda *a: asked.append(a[-1]))
    best_job(wnut_search, posts, encoder, gpus_per_trial=share)
    assert asked == [device]
