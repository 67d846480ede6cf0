"""Downloads, from a server on loopback."""

import gzip
import hashlib
import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pytest

from data_prep.catalog import DataSet, catalog, locate
from data_prep.download import fetch
from data_prep.errors import DataError
from data_prep.vectors.named import download_named
from data_prep.vectors.reader import read_vectors
from papertune.cli.commands import main


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves its `files` by path, and notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            content = self.server.files.get(unquote(self.path[1:]))
            self.server.busy -= 1
            self.send_response(429 if self.server.busy >= 0 else 404 if content is None else 200)
            self.send_header("Retry-After", "7")
            self.send_header("Content-Length", str(len(content or b"") + self.server.withheld))
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.files, http.requests, http.withheld, http.busy = {}, [], 0, 0
        http.url = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setenv("PAPERTUNE_MIRROR", http.url)
        monkeypatch.setenv("PAPERTUNE_DATA", str(tmp_path / "cache" / "data"))
        threading.Thread(target=partial(http.serve_forever, 0.01), daemon=True).start()
        yield http
        http.shutdown()


def two_files(server):
    server.files = {"repo/a.txt": b"first", "repo/بحر b.txt": b"second"}
    files = {
        name: {"origin": origin, "sha256": hashlib.sha256(content).hexdigest()}
        for name, (origin, content) in zip(["a.txt", "in/b.txt"], server.files.items(), strict=True)
    }
    return DataSet("demo", "", "", "", files)


def test_only_what_is_missing_or_altered_is_fetched(server):
    data_set = two_files(server)
    assert fetch(data_set) == ["a.txt", "in/b.txt"]
    assert fetch(data_set) == []
    (data_set.folder / "in/b.txt").write_text("altered")
    assert fetch(data_set) == ["in/b.txt"]
    assert (data_set.folder / "in/b.txt").read_text() == "second"
    assert len(server.requests) == 3


def test_a_busy_server_is_asked_again_when_it_says_but_not_for_ever(server, monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=waits.append))
    data_set, server.busy = two_files(server), 99
    with pytest.raises(DataError, match="429"):
        fetch(data_set)
    server.busy = 2
    assert fetch(data_set) == ["a.txt", "in/b.txt"]
    assert waits == [7] * (5 + 2)


def test_a_download_may_be_read_by_all_who_could_read_a_new_file(server, tmp_path):
    fetch(data_set := two_files(server))
    (tmp_path / "new").touch()
    assert (data_set.folder / "in/b.txt").stat().st_mode == (tmp_path / "new").stat().st_mode


@pytest.mark.parametrize(
    ("content", "withheld", "message"),
    [(None, 0, "404"), (b"corrupt", 0, "wrong checksum"), (b"second", 9, "failed")],
)
def test_a_failed_download_leaves_nothing_behind(server, tmp_path, content, withheld, message):
    data_set = two_files(server)
    server.files["repo/بحر b.txt"], server.withheld = content, withheld
    with pytest.raises(DataError, match=message):
        fetch(data_set)
    assert list(tmp_path.iterdir()) == []


def test_the_esn_set_arrives_with_its_vectors_converted(esn_data, server, capsys):
    esn = catalog()["esn"]
    server.files = {
        file["origin"]: (esn_data / name).read_bytes() for name, file in esn.files.items()
    }
    assert main(["data", "fetch", "esn"]) == 0
    assert "By: Hinaut and Dominey" in capsys.readouterr().out
    for name in ("vectors-462-50d.txt", "vectors-373-50d.txt"):
        ours, known = (read_vectors(f / name, [], also_first=999) for f in (esn.folder, esn_data))
        assert ours.words == known.words
        np.testing.assert_array_equal(ours.values, known.values)
    assert main(["data", "list"]) == 0
    assert "esn (present)" in capsys.readouterr().out


def test_the_catalog_has_the_checksums_of_the_real_files(real_data):
    present = [
        (path, file["sha256"])
        for data_set in catalog().values()
        for name, file in data_set.files.items()
        if (path := real_data / data_set.name / name).exists()
    ]
    assert present
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == sha for path, sha in present)


@pytest.mark.parametrize("name", ["conll2003", "apcd"])
def test_a_restricted_set_gets_instructions_and_no_download(server, capsys, name):
    assert main(["data", "fetch", name]) == 0
    assert "cannot be downloaded" in capsys.readouterr().out
    assert server.requests == []


def test_a_name_that_is_not_fetched_says_how_to_fetch_it(server):
    with pytest.raises(DataError, match="papertune data fetch esn"):
        locate("corpus", {"corpus": "esn/corpus.txt"})


def test_gensims_named_vectors_are_downloaded_once(server, monkeypatch, tmp_path):
    from gensim import downloader

    content = gzip.compress(b"1 2\nhen 3 4\n")
    entry = {"checksum": hashlib.md5(content).hexdigest(), "parts": 1, "file_name": "tiny.gz"}
    server.files = {
        "list.json": json.dumps({"corpora": {}, "models": {"tiny": entry}}).encode(),
        "tiny/__init__.py": b"",
        "tiny/tiny.gz": content,
    }
    monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path / "gensim"))
    monkeypatch.setattr(downloader, "DOWNLOAD_BASE_URL", server.url)
    monkeypatch.setattr(
        downloader, "_load_info", partial(downloader._load_info, f"{server.url}/list.json")
    )
    with pytest.raises(DataError, match="gensim has tiny"):
        download_named("tinny")
    assert read_vectors(download_named("tiny"), ["hen"]).values.tolist() == [[3, 4]]
    server.requests.clear()
    assert download_named("tiny").exists()
    assert server.requests == []
