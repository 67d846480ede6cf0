"""Finding, running and caching an encoder, against transformers called directly."""

import json
import pickle
import shutil
import socket
import string
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Barrier

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import constants, hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer

from data_prep.encoders import cache, source
from data_prep.encoders.encoder import Encoder, overlapping_windows
from data_prep.encoders.source import EncoderSource
from data_prep.errors import DataError
from tests.data_prep.local_hub import COMMIT, local_hub
from tests.tiny_encoder import ROOM, WIDTH, save_tiny_encoder

SENTENCES = [["Ann", "left", "."], ["Bo"], ["Cy", "met", "Ann"], ["Oslo", "is", "far"], ["Al"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def tiny(folder):
    return EncoderSource.find(str(folder))


@pytest.fixture(scope="module")
def encoder(tiny):
    return Encoder(tiny)


@pytest.fixture
def copied(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture
def encodings(tmp_path, monkeypatch):
    """The cache's folder. A piece has two sentences."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(cache, "SENTENCES_IN_A_PIECE", 2)
    return tmp_path / "encodings"


@pytest.fixture
def pieces_encoded(monkeypatch):
    pieces, encode = [], Encoder.encode

    def spy(self, sentences, advance):
        pieces.append(sentences)
        return encode(self, sentences, advance)

    monkeypatch.setattr(Encoder, "encode", spy)
    return pieces


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """A hub on loopback that has someone/tiny, and an empty cache of its files."""
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    unwanted = dict.fromkeys(["own.py", "pytorch_model.bin", "onnx/config.json"], b"unwanted")
    with local_hub("someone/tiny", files | unwanted) as server:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server


def plainly_encoded(folder, words, bands=((1, 2), (3, 4), (5, 6))):
    """(words, bands, width), for a sentence that fits the window."""
    split = AutoTokenizer.from_pretrained(folder)(
        words, is_split_into_words=True, return_tensors="pt"
    )
    with torch.no_grad():
        layers = AutoModel.from_pretrained(folder)(**split, output_hidden_states=True).hidden_states
    means = torch.stack([sum(layers[at][0] for at in band) / len(band) for band in bands])
    spans = [split.word_to_tokens(word) for word in range(len(words))]
    return np.stack([means[:, start:end].mean(1) for start, end in spans])


def test_a_word_is_the_mean_of_its_subwords_in_each_band(folder, encoder):
    reached = []
    vectors = encoder.encode(SENTENCES, reached.append).vectors
    expected = np.concatenate([plainly_encoded(folder, words) for words in SENTENCES])
    np.testing.assert_allclose(vectors.values, expected, atol=3e-3)
    assert vectors.lengths.tolist() == [3, 1, 3, 3, 1]
    assert (len(reached), sum(reached)) == (3, 11)  # a batch for each length, in subwords


def test_a_sentence_past_the_window_is_read_whole(folder, encoder):
    words = list("abcdefghijklmnopqrstuvwx")
    first, second, third = (plainly_encoded(folder, words[at : at + ROOM]) for at in (0, 6, 12))
    expected = np.concatenate([first[:9], second[3:9], third[3:]])
    np.testing.assert_allclose(encoder.encode([words]).vectors.values, expected, atol=3e-3)
    one_long_word = encoder.encode([["".join(words)]]).vectors.values
    assert one_long_word.shape == (1, 3, WIDTH)
    assert not np.allclose(
        one_long_word, encoder.encode([["".join(words[:-1]) + "z"]]).vectors.values
    )


@given(st.integers(1, 200), st.integers(1, 40))
def test_windows_keep_every_place_once_with_its_context(length, room):
    windows = list(overlapping_windows(length, room))
    assert [place for _, kept in windows for place in range(length)[kept]] == list(range(length))
    for read, kept in windows:
        assert read.stop - read.start == min(length, room)
        assert read.start <= max(0, kept.start - room // 4)
        assert read.stop >= min(length, kept.stop + room // 4)


def xlnet():
    marks = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"]
    vocabulary = [*marks, "▁", *(f"▁{letter}" for letter in string.ascii_lowercase)]
    tokenizer = transformers.XLNetTokenizer(vocab=[(subword, -1.0) for subword in vocabulary])
    config = transformers.XLNetConfig(vocab_size=99, d_model=WIDTH, n_layer=3, n_head=2, d_inner=8)
    return tokenizer, transformers.XLNetModel(config), [[1], [2], [3]]


def funnel():
    vocabulary = ["<pad>", "<unk>", "<cls>", "<sep>", "<mask>", "<s>", "</s>", *"abcdefgh"]
    tokenizer = transformers.FunnelTokenizer(vocab={w: at for at, w in enumerate(vocabulary)})
    sizes = {"d_model": WIDTH, "n_head": 2, "d_head": 8, "d_inner": 8, "block_sizes": [1, 1, 1]}
    model = transformers.FunnelModel(transformers.FunnelConfig(vocab_size=99, **sizes))
    return tokenizer, model, [[1, 4], [5], [6]]  # the second and third layers pool


@pytest.mark.parametrize("kind", [xlnet, funnel])
def test_a_model_of_another_shape_reads_as_its_own_tokenizer_has_it(tmp_path, kind):
    torch.manual_seed(0)
    tokenizer, model, bands = kind()
    tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    words = list("abcdefgh")
    vectors = (
        Encoder(EncoderSource.find(str(tmp_path))).encode([words, ["a"], ["a", "b"] * 300]).vectors
    )
    split = tokenizer(words, is_split_into_words=True, return_token_type_ids=True)
    with torch.no_grad():
        inputs = {name: torch.tensor([values]) for name, values in split.items()}
        layers = model.eval()(**inputs, output_hidden_states=True).hidden_states
    places = [split.word_to_tokens(word).start for word in range(len(words))]
    expected = [np.mean([layers[at][0, places] for at in band], axis=0) for band in bands]
    np.testing.assert_allclose(vectors.values[:8], np.stack(expected, axis=1), atol=3e-3)
    assert vectors.lengths.tolist() == [8, 1, 600]


def last_layer(folder, words):
    return plainly_encoded(folder, words, bands=[[6]])[:, 0]


@pytest.mark.parametrize(("depth", "row"), [(1, 512), (2, 20), (6, 1)])
def test_the_top_layers_finish_what_the_model_began(folder, tiny, depth, row, monkeypatch):
    monkeypatch.setattr("data_prep.encoders.top._SUBWORDS_IN_A_ROW", row)
    long = list("abcdefghijklmnopqrstuvwx")
    encoder = Encoder(tiny, {1, 2, 6})
    subwords = encoder.encode([*SENTENCES, long, ["".join(long)]]).subwords[depth]
    top = pickle.loads(pickle.dumps(encoder.top)).last(depth)
    with torch.no_grad():
        found = top(subwords.select(np.array([3, 5, 1, 0, 6])).values)
    first, second, third = (last_layer(folder, long[at : at + ROOM]) for at in (0, 6, 12))
    short = [last_layer(folder, SENTENCES[row]) for row in (3, 1, 0)]
    expected = np.concatenate([short[0], first[:9], second[3:9], third[3:], *short[1:]])
    np.testing.assert_allclose(found[:-1], expected, atol=5e-3)
    assert len(found) == len(expected) + 1  # the word that spans three windows


@pytest.mark.parametrize(
    ("kind", "can_be_tuned"),
    [
        *((kind, True) for kind in ["roberta", "xlm-roberta", "distilbert", "electra"]),
        *((kind, False) for kind in ["albert", "mpnet", "convbert", "modernbert"]),
    ],
)
def test_only_layers_that_run_alone_are_tuned(copied, kind, can_be_tuned):
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 3, "num_attention_heads": 2}
    sizes |= {"embedding_size": WIDTH, "intermediate_size": 8, "initializer_range": 0.2}
    config = transformers.AutoConfig.for_model(kind, vocab_size=200, pad_token_id=0, **sizes)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(copied)
    found = EncoderSource.find(str(copied))
    assert len(Encoder(found).encode(SENTENCES).vectors) == 5
    with nullcontext() if can_be_tuned else pytest.raises(DataError, match="only be used frozen"):
        assert len(Encoder(found, {2}).top.layers) == 2


def test_each_depth_is_cached_beside_the_word_vectors(tiny, encodings, pieces_encoded):
    cache.encoded({"train": SENTENCES}, tiny)
    cache.encoded({"train": SENTENCES}, tiny, {1, 3})
    assert len(pieces_encoded) == 6
    cached = cache.encoded({"train": SENTENCES}, tiny, {3})["train"].subwords[3]
    assert len(pieces_encoded) == 6
    direct = Encoder(tiny, {3}).encode(SENTENCES, lambda _: None).subwords[3]
    np.testing.assert_allclose(cached.values["state"], direct.values["state"], atol=3e-3)
    assert cached.lengths.tolist() == [10, 4, 10, 11, 4]  # the letters, and two marks


def test_odd_words(encoder):
    def vectors(*words):
        return encoder.encode([words]).vectors.values.astype(np.float32)

    np.testing.assert_array_equal(vectors("a", "\u200b", "b"), vectors("a", "é", "b"))
    np.testing.assert_array_equal(vectors("https://example.org/a"), vectors("http"))
    as_text = np.average(vectors("[", "SEP", "]"), axis=0, weights=[1, 3, 1])
    np.testing.assert_allclose(vectors("[SEP]")[0], as_text, atol=3e-3)


def test_only_what_the_cache_lacks_is_encoded(tiny, copied, encoder, encodings, pieces_encoded):
    first = cache.encoded({"train": SENTENCES}, tiny)["train"].vectors
    assert pieces_encoded == [SENTENCES[:2], SENTENCES[2:4], SENTENCES[4:]]
    direct = encoder.encode(SENTENCES, lambda _: None).vectors
    np.testing.assert_allclose(first.values, direct.values, atol=3e-3)
    assert first.offsets.tolist() == direct.offsets.tolist()

    pieces_encoded.clear()
    again = cache.encoded({"train": SENTENCES, "test": [["Al"], ["al"]]}, tiny)["train"].vectors
    assert pieces_encoded == [[["Al"], ["al"]]]
    np.testing.assert_array_equal(again.values, first.values)

    before = cache.encoded({"train": SENTENCES[:1]}, EncoderSource.find(str(copied)))
    save_tiny_encoder(copied, seed=1)
    after = cache.encoded({"train": SENTENCES[:1]}, EncoderSource.find(str(copied)))
    assert not np.allclose(before["train"].vectors.values, after["train"].vectors.values)


def test_a_log_file_gets_a_line_for_each_piece(tiny, encodings, pieces_encoded, capsys):
    cache.encoded({"train": SENTENCES}, tiny)
    lines = capsys.readouterr().err.splitlines()
    assert lines[:3] == [f"Encoding piece {number} of 3" for number in (1, 2, 3)]


def test_long_sentences_make_shorter_pieces():
    sentences = [["a"] * 1000] * 60 + [["a"]] * 1001
    spans = [(span.start, span.stop) for span in cache.piece_spans(sentences)]
    assert spans == [(0, 50), (50, 1050), (1050, 1061)]


@pytest.mark.parametrize("size", [0, 20, 150])
def test_a_damaged_piece_is_encoded_again(tiny, encodings, size):
    expected = cache.encoded({"train": SENTENCES[:2]}, tiny)["train"].vectors.values
    [piece] = encodings.glob("*.npy")
    piece.write_bytes(piece.read_bytes()[:size])
    np.testing.assert_array_equal(
        cache.encoded({"a": SENTENCES[:2]}, tiny)["a"].vectors.values, expected
    )


def test_an_interruption_loses_one_piece(tiny, encodings, pieces_encoded, monkeypatch):
    def fsync(_):
        if len(pieces_encoded) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(cache.os, "fsync", fsync)
    with pytest.raises(KeyboardInterrupt):
        cache.encoded({"train": SENTENCES}, tiny)
    assert len(list(encodings.glob("*.npy"))) == 1
    assert len(cache.encoded({"train": SENTENCES}, tiny)["train"].vectors) == 5
    assert pieces_encoded[2:] == [SENTENCES[2:4], SENTENCES[4:]]
    assert not list(encodings.glob("*.partial"))


def test_two_at_once_encode_each_piece_once(tiny, encoder, encodings, pieces_encoded, monkeypatch):
    both_find_it_missing = Barrier(2)

    def loaded(*_):
        both_find_it_missing.wait()
        return encoder

    monkeypatch.setattr(cache, "Encoder", loaded)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(cache.encoded, [{"train": SENTENCES}] * 2, [tiny] * 2)
    assert len(pieces_encoded) == 3
    np.testing.assert_array_equal(one["train"].vectors.values, other["train"].vectors.values)


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["encoder.layer.2.output.dense.bias"]
    save_file({name: weight.clone() for name, weight in weights.items()}, folder / "lacking")
    (folder / "lacking").replace(folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda at: (at / "config.json").unlink(), "has no config.json"),
        (lambda at: (at / "config.json").write_text("{"), "cannot be loaded"),
        (lambda at: (at / "model.safetensors").rename(at / "pytorch_model.bin"), "Pickled"),
        (lambda at: (at / "model.safetensors").write_text("version 1"), "cannot be loaded"),
        (drop_a_weight, "lack encoder.layer.2.output.dense.bias"),
        (lambda at: (at / "tokenizer.json").unlink(), "tokenizer's files are missing"),
        (lambda at: change_json(at / "tokenizer_config.json", cls_token=None), "BERT's kind"),
        (lambda at: change_json(at / "tokenizer_config.json", model_max_length=2), "no room"),
    ],
)
def test_a_folder_that_is_no_whole_encoder_is_refused(copied, damage, message):
    damage(copied)
    with pytest.raises(DataError, match=f"^{copied}: .*{message}"):
        Encoder(EncoderSource.find(str(copied)))


def test_a_models_own_code_is_never_run(copied, tmp_path, hub):
    (copied / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    change_json(copied / "config.json", auto_map=own, attn_implementation="someone/kernel")
    assert len(Encoder(EncoderSource.find(str(copied))).encode(SENTENCES).vectors) == 5
    change_json(copied / "config.json", model_type="own")
    with pytest.raises(DataError, match="needs code of its own"):
        Encoder(EncoderSource.find(str(copied)))
    assert not (tmp_path / "ran").exists()


def test_a_folder_that_has_changed_or_gone_is_refused(copied):
    found = EncoderSource.find(str(copied))
    change_json(copied / "config.json", hidden_act="relu")
    with pytest.raises(DataError, match="have changed"):
        found.folder()
    shutil.rmtree(copied)
    with pytest.raises(DataError, match="is gone"):
        found.folder()


def test_a_name_is_downloaded_once_without_its_code(folder, hub):
    found = EncoderSource.find("someone/tiny")
    assert found == EncoderSource("someone/tiny", COMMIT)
    assert not any("safetensors" in path for path in hub.asked)
    downloaded = found.folder()
    assert {path.name for path in downloaded.iterdir()} == {path.name for path in folder.iterdir()}
    hub.asked.clear()
    assert EncoderSource.find("someone/tiny").folder() == downloaded
    assert hub.asked == []
    with pytest.raises(DataError, match="cannot be downloaded"):
        EncoderSource("someone/tiny", "cd" * 20).folder()


def test_a_cached_model_without_its_tokenizer_is_completed(hub):
    for name in ("config.json", "model.safetensors"):
        hf_hub_download("someone/tiny", name)
    found = EncoderSource.find("someone/tiny")
    pages, hub.pages = hub.pages, {}
    with pytest.raises(DataError, match="the cached copy lacks its tokenizer, and it cannot be"):
        Encoder(found)
    hub.pages = pages
    assert len(Encoder(found).encode(SENTENCES).vectors) == 5


@pytest.mark.parametrize(
    ("name", "message"),
    [("someone/else", "has no such model"), ("./a/typo", "not the name of a model")],
)
def test_a_missing_model_gets_a_message(hub, name, message):
    with pytest.raises(DataError, match=f"^{name}: no such folder.*{message}"):
        EncoderSource.find(name)


def test_a_hub_that_never_answers_is_given_up(hub, monkeypatch):
    monkeypatch.setattr(source, "_SECONDS_TO_ANSWER", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(DataError, match=r"cannot be downloaded.*timed out"):
            EncoderSource.find("someone/tiny")


def test_a_missing_extra_gets_a_message(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(DataError, match=r"pip install 'papertune\[encoders\]'"):
        EncoderSource.find(str(folder))
