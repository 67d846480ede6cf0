"""Generated posts that a tiny tagger can learn, and ways to look at its predictions."""

import json
import random

from papertune.cli.commands import main

NAMES, PLACES = ["Ann", "Bo", "Cy"], ["Oslo", "Rome"]
PARTS = {"train": 48, "dev": 8, "test": 9}


def write_posts(folder):
    """Three files with syntax columns."""
    draw = random.Random(0)
    folder.mkdir()
    for part, count in PARTS.items():
        posts = [
            f"{draw.choice(NAMES)}\t1\t^\t2\t_\tB-per\nleft\t2\tV\t0\t_\tO\n"
            f"{draw.choice(PLACES)}\t3\t^\t2\t_\tB-loc\n.\t4\t,\t-1\t_\tO\n"
            for _ in range(count)
        ]
        (folder / f"{part}.conll").write_text("\n".join(posts))
    return folder


def predicted(capsys, run, file, content):
    file.write_text(content)
    capsys.readouterr()
    assert main(["predict", str(run), str(file)]) == 0
    return [json.loads(line)["prediction"] for line in capsys.readouterr().out.splitlines()]


def entities(predictions):
    return [[(entity["text"], entity["type"]) for entity in own] for own in predictions]
