#!/usr/bin/env python3
"""Rewrites crates/selector/src/intent/breadth.tsv from a sentence-embedding model and intents.txt.

A row holds a stem and how much it speaks for an intent that needs the whole text. That is fitted over the words'
embeddings, so it extends to words that no example has. Which words programmers use is counted in
Python's library and in the crates of Cargo.lock.
"""

import collections
import functools
import json
import random
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
from cases import rows, sections
from common import ROOT, need_libraries

# Snowball 3 stems English otherwise than the engine's rust-stemmers.
need_libraries("numpy", "onnxruntime", "tokenizers==1.0.1", "huggingface_hub", "snowballstemmer==2.2.0")
import huggingface_hub
import numpy as np
import onnxruntime
import snowballstemmer
import tokenizers

MODEL = "Xenova/all-MiniLM-L6-v2"
LIBRARY = Path(sysconfig.get_path("stdlib"))
LEAST_FILES, LEAST_FILES_IF_SHORT = 4, 25
# How far a weight may come from a word's meaning, from the word itself, and from a pair of words.
MEANING, WORD, PAIR = 2.5, 1.0, 0.7
PENALTY = 0.2
NAMES = 300
START, BIAS = "^", "="
stem = functools.cache(snowballstemmer.stemmer("english").stemWord)


def words(text):
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)]


def files_by_word():
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version", "1"], cwd=ROOT))
    crates = [Path(package["manifest_path"]).parent for package in metadata["packages"] if package["source"]]
    paths = [path for crate in crates for path in sorted(crate.glob("src/**/*.rs"))[:30]]
    paths += [path for path in LIBRARY.glob("**/*.py") if "site-packages" not in path.parts]
    texts = (path.read_text(errors="ignore")[:60_000] for path in paths)
    return collections.Counter(word for text in texts for word in set(words(text)))


def embed(tokenizer, texts):
    model = onnxruntime.InferenceSession(huggingface_hub.hf_hub_download(MODEL, "onnx/model.onnx"))
    tokens = [tokenizer.encode(text).ids for text in texts]
    vectors = np.zeros((len(texts), 384), np.float32)
    for length in set(map(len, tokens)):
        places = [place for place, ids in enumerate(tokens) if len(ids) == length]
        for batch in np.array_split(places, len(places) // 256 + 1):
            ids = np.array([tokens[place] for place in batch])
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = model.run(None, inputs)[0].mean(1)
    vectors -= vectors.mean(0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def vocabulary():
    """The stems and their embeddings."""
    tokenizer = tokenizers.Tokenizer.from_file(huggingface_hub.hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer = tokenizer.compile()
    files = files_by_word()
    # The model lists its words by how common they are.
    everyday = [
        word
        for word, rank in tokenizer.get_vocab().items()
        if re.fullmatch("[a-z]+", word) and (rank < 6000 or files[word])
    ]
    technical = [
        word for word, count in files.items() if count >= (LEAST_FILES if len(word) > 4 else LEAST_FILES_IF_SHORT)
    ]
    forms = collections.defaultdict(set)
    for word in everyday + technical + [word for intent, _ in examples() for word in words(intent)]:
        forms[stem(word)].add(word)
    stems = sorted(forms)
    usual = [max(sorted(forms[key]), key=lambda word: files[word] / len(word) ** 2) for key in stems]
    return stems, embed(tokenizer, usual)


def examples():
    """Intents, and whether each needs the whole text."""
    intents = sections("intents.txt")
    whole = intents["whole"] + rows("everything.txt")
    part = intents["part"] + [row.split(" | ")[1] for row in rows("sources.txt") if " | " in row]
    return [(intent, intent in whole) for intent in whole + part if intent.isascii()]


def names(stems):
    """Names of functions as plain words: examples of what a part is called."""
    defined = {
        name for path in LIBRARY.glob("*.py") for name in re.findall(r"def (\w+)", path.read_text(errors="ignore"))
    }
    plain = [
        name
        for name in map(words, defined)
        if 2 <= len(name) <= 3 and all(len(word) > 2 and stem(word) in stems for word in name)
    ]
    return [(name, False) for name in random.Random(1).sample(sorted(set(map(" ".join, plain))), NAMES)]


def fit(stems, vectors, examples):
    """Logistic regression. Gives the weights of stems, pairs of stems and the marks, as breadth.rs adds them up."""
    sentences = [[stem(word) for word in words(intent)] for intent, _ in examples]
    pairs = [[" ".join(pair) for pair in zip([START] + sentence, sentence)] for sentence in sentences]
    seen = collections.Counter(key for keys in sentences + pairs for key in keys)
    keys = [key for key, count in sorted(seen.items()) if " " not in key or count > 1]
    column, row = ({key: place for place, key in enumerate(among)} for among in (keys, stems))
    scales = np.array([PAIR if " " in key else WORD for key in keys])
    counts, meanings = np.zeros((len(examples), len(keys))), np.zeros((len(examples), vectors.shape[1]))
    for place, (sentence, its_pairs) in enumerate(zip(sentences, pairs)):
        np.add.at(counts[place], [column[key] for key in sentence + its_pairs if key in column], len(sentence) ** -0.5)
        meanings[place] = vectors[[row[key] for key in sentence]].sum(0) * len(sentence) ** -0.5
    x = np.hstack([counts * scales, meanings * MEANING, np.ones((len(examples), 1))])
    y = np.array([whole for _, whole in examples])
    weights, velocity = np.zeros(x.shape[1]), 0
    for _ in range(400):
        velocity = 0.9 * velocity - (x.T @ (1 / (1 + np.exp(-x @ weights)) - y) + PENALTY * weights) / len(y)
        weights += 2 * velocity
    table = collections.defaultdict(float, zip(stems, vectors @ weights[len(keys) : -1] * MEANING))
    for key, weight in zip(keys, weights[: len(keys)] * scales):
        table[key] += weight
    return {**table, BIAS: weights[-1]}


def write(stems, vectors):
    weights = fit(stems, vectors, examples() + names(set(stems)))
    lines = [f"{key}\t{round(weights[key] * 10)}\n" for key in sorted(weights)]
    (ROOT / "crates/selector/src/intent/breadth.tsv").write_text("".join(lines))


if __name__ == "__main__":
    write(*vocabulary())
