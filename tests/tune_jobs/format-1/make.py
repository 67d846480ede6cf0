"""Generate data in the current folder, and run each job on it with the `papertune` on the PATH."""

import json
import random
import shutil
import subprocess
from itertools import permutations
from pathlib import Path

TAGGED = "--data data/tagged --vectors data/tagged-vectors.txt"
FLAGS = {
    "esn_grid": "--vectors data/esn/vectors-462-50d.txt --limit 80 --confirm 2"
    " --set model=roles,classifier --set mode=final --set units=40 --set folds=2"
    " --set spectral_radius=1 --set input_scaling=1 --set leak_rate=0.1,0.5",
    "esn_experiments": "--data data/esn --experiment 1 --seeds 2 --set units=20",
    "meter_grid": "--data data/verses.csv --epochs 3 --confirm 2 --set trimming=false"
    " --set diacritics=true --set encoding=two-hot --set layers=1 --set size=4"
    " --set batch_size=16 --set learning_rate=0.03",
    "wnut_search": f"{TAGGED} --trials 3 --epochs 2 --confirm 2 --set word_dim=4,8"
    " --set char_dim=2 --set char_hidden=2 --set optimizer=adam --set learning_rate=0.01,0.02"
    " --set batch_size=8",
    "wnut_ablation": f"{TAGGED} --winner wnut_search --seeds 1 --epochs 2",
    "dstc_search": "--data data/dialogues --trials 3 --epochs 2 --confirm 1"
    " --set embedding_dim=4,8 --set hidden_dim=4,8 --set learning_rate=0.02..0.1:log"
    " --set batch_size=4",
    "conll_grid": f"{TAGGED} --epochs 3 --confirm 1 --set hidden=8 --set activation=relu"
    " --set loss=cross_entropy,focal --set balance=none,smote --set batch_size=16"
    " --set learning_rate=0.03",
}
NOT_DERIVED = {"manifest.json", "trials.jsonl", "artifacts", "best", "checkpoints"}
PART_SIZES = {"train": 24, "dev": 6, "test": 6}

ESN_WORDS = """
. the to by was that sailor weaver barn miller goat farmer clerk nurse sings singing paints
painted sends sent waits follows followed
"""
NAMES, PLACES = ["Ann", "Bo", "Cy"], ["Oslo", "Rome"]
METERS = {"الطويل": "ابتثجحخد", "الكامل": "ذرزسشصضط", "الهزج": "عغفقكلمن"}
FATHA = "\u064e"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def write_lines(path, lines):
    write(path, "".join(f"{line}\n" for line in lines))


def write_vectors(path, words, draw):
    rows = [[word, *(f"{draw.gauss():.2f}" for _ in range(8))] for word in words]
    write_lines(path, [" ".join(row) for row in rows])


def generate_roles(draw):
    sentences = []
    for agent, patient in permutations(["sailor", "weaver", "miller", "clerk", "nurse", "goat"], 2):
        sentences.append(f"the {agent} follows the {patient} . # N1-A1 N2-O1")
        sentences.append(f"the {patient} was painted by the {agent} . # N1-O1 N2-A1")
    write_lines("data/esn/corpus-45-parsed.txt", sentences[:45])
    write_vectors("data/esn/vectors-462-50d.txt", ESN_WORDS.split(), draw)
    new = ["The miller sends the goat to the farmer", "The barn was painted by the weaver"]
    write_lines("data/new/esn_grid.txt", new)


def generate_verses(draw):
    def verse(letters):
        words = ["".join(draw.choices(letters, k=draw.randint(2, 4))) + FATHA for _ in range(2)]
        return " ".join(words)

    rows = [f"{verse(letters)},{meter}" for meter, letters in METERS.items() for _ in range(20)]
    write_lines("data/verses.csv", ["Verse,Meter", *rows])
    write_lines("data/new/meter_grid.txt", [verse(letters) for letters in METERS.values()])


def generate_posts(draw):
    def post():
        name, place = draw.choice(NAMES), draw.choice(PLACES)
        return f"{name}\t1\t^\t2\t_\tB-per\nleft\t2\tV\t0\t_\tO\n{place}\t3\t^\t2\t_\tB-loc\n"

    for part, size in PART_SIZES.items():
        write(f"data/tagged/{part}.conll", "\n".join(post() for _ in range(size)))
    write_vectors("data/tagged-vectors.txt", [*NAMES, *PLACES, "left"], draw)
    write("data/new/wnut_search.txt", "Cy\t1\t^\t2\t_\nleft\t2\tV\t0\t_\nRome\t3\t^\t2\t_\n")
    write_lines("data/new/conll_grid.txt", ["Bo left Oslo", "Dee left Rome"])


def generate_dialogues(draw):
    def dialogue():
        food, area = draw.choice(["thai", "greek"]), draw.choice(["north", "east"])
        return [
            ["Food?", food, "", 0, f"{food} none none"],
            ["Area?", area, "", 0, f"{food} {area} none"],
        ]

    for part, size in PART_SIZES.items():
        write_lines(f"data/dialogues/{part}.json", [json.dumps([dialogue() for _ in range(size)])])
    write_lines("data/new/dstc_search.txt", [json.dumps([["Food?", "greek"], ["Area?", "east"]])])


def run_job(job):
    command = ["papertune", job.replace("_", "-"), *FLAGS[job].split()]
    subprocess.run([*command, "--out", job, "--no-dashboard"], check=True)
    for model in Path(job).glob("best/*"):
        predict = ["papertune", "predict", job, f"data/new/{job}.txt", "--group", model.name]
        printed = subprocess.check_output(predict, encoding="utf-8")
        write(f"predictions/{job}/{model.name}.jsonl", printed)


def trim(job):
    kept = NOT_DERIVED - {"checkpoints"} if job.startswith("wnut") else NOT_DERIVED
    for path in Path(job).iterdir():
        if path.name in kept:
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def main():
    for generate in (generate_roles, generate_verses, generate_posts, generate_dialogues):
        generate(random.Random(0))
    for job in FLAGS:
        run_job(job)
        trim(job)


if __name__ == "__main__":
    main()
