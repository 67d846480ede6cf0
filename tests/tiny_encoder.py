"""A tiny encoder with random weights, and its tokenizer, in a folder."""

import string

import torch
from transformers import BertConfig, BertModel, BertTokenizer

WIDTH = 16
ROOM = 12
"""The subwords that it reads at once. Each letter is one."""


def save_tiny_encoder(folder, seed=0):
    characters = string.ascii_letters + ".[]"
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    subwords += [f"##{letter}" for letter in string.ascii_letters]
    vocabulary = {subword: number for number, subword in enumerate(subwords)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(subwords),
        hidden_size=WIDTH,
        num_hidden_layers=6,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=ROOM + 4,
        initializer_range=0.2,
    )
    torch.manual_seed(seed)
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    return folder
