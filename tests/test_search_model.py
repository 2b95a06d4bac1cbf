"""The default model itself. It is downloaded once into the hub's cache."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from commands import ask
from searching import put, search, settings
from stored import store

from docspider.config import Settings
from docspider.embeddings import Backfill, files, models
from docspider.embeddings.base import EmbeddingError
from docspider.embeddings.passages import passage, tokens_to_read
from docspider.search import Searcher
from docspider.store import vectors
from docspider.store.reader import Index

MODEL = Settings.embeddings
PAGES = {
    "remove": "# Cleaning up\n\nErase a directory and everything in it.",
    "login": "# Accounts\n\nUsers authenticate with a password.",
    "zh": "# 安装\n\n请先设置缓存目录。",
}


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("model")
    wanted = Settings(home=home, docs_dir=home)
    try:
        files.install(wanted, lambda *_: None, download=True)
    except EmbeddingError as error:
        pytest.skip(f"the embedding model is not to be had: {error}")
    return files.require(wanted).folder


def test_a_question_in_other_words_is_answered(model_folder):
    put(PAGES)
    assert Backfill(settings(embeddings=MODEL), download=False).finish() == ""
    for name in (MODEL, str(model_folder)):
        searcher = Searcher(settings(embeddings=name))
        results = search("how do I delete a folder", searcher=searcher)
        assert (results.mode, results.hits[0].title) == ("hybrid", "Cleaning up")
    results = search("缓存", searcher=searcher)
    assert (results.mode, [hit.title for hit in results.hits]) == ("keyword", ["安装"])
    assert "multilingual" in results.notes[0]


def test_only_a_wording_that_means_the_same_takes_first_place(model_folder):
    put(PAGES | {"trash": "# Folder colours\n\nGet rid of the grey icon of a folder by giving it a colour."})
    Backfill(settings(embeddings=MODEL), download=False).finish()
    searcher = Searcher(settings(embeddings=MODEL))

    def first(query, *also):
        return search(query, also=also, limit=1, searcher=searcher).hits[0].title

    assert first("get rid of an old folder for good") == "Folder colours"
    assert first("get rid of an old folder for good", "erase a directory", "cleaning up directories") == "Cleaning up"
    assert first("wipe my files", "users authenticate", "accounts", "authenticate with a password") == "Cleaning up"


def test_a_vector_does_not_depend_on_its_batch(model_folder):
    model = models.load(settings(embeddings=str(model_folder)))
    alone, among = model.passages(["Rotate keys."]), model.passages(["Other words " * 500, "Rotate keys.", ""])
    assert (alone[0] == among[1]).all()


def test_words_past_the_tokens_that_are_read_still_count(model_folder):
    model, start = models.load(settings(embeddings=str(model_folder))), "These are the settings of the program. " * 4
    texts = [f"{start} Users sign in with a password.", f"{start} Erase a directory.", ""]
    login, erase, empty = model.passages(texts, [24] * 3)
    assert (login - erase) @ model.query("password") > 0 > (login - erase) @ model.query("directory")
    assert np.isfinite(empty).all()


def test_a_model_without_a_known_word_table_reads_at_least_64_tokens(model_folder, tmp_path):
    model = models.load(settings(embeddings=str(shutil.copytree(model_folder, tmp_path / "other"))))
    text = "Rotate the keys every month. " * 8
    assert (model.passages([text], [16])[0] == model.query(text)).all()


def test_a_model_is_pooled_as_its_files_say(model_folder, tmp_path):
    folder, made = shutil.copytree(model_folder, tmp_path / "copy"), []
    (folder / "1_Pooling").mkdir()
    for method in ("mean", "cls"):
        (folder / "1_Pooling/config.json").write_text(f'{{"pooling_mode": "{method}"}}', "utf-8")
        made.append(models.load(settings(embeddings=str(folder))).query("Rotate keys.").tolist())
    assert made[0] == models.load(settings(embeddings=str(model_folder))).query("Rotate keys.").tolist() != made[1]


def test_a_damaged_model_is_named_and_keywords_carry_on(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / model_folder.name)
    put(PAGES)
    chosen = settings(embeddings=str(folder))
    assert Backfill(chosen).finish() == ""
    files.require(chosen).graph.write_bytes(b"half a download")
    results = search("password", searcher=Searcher(chosen))
    assert (results.mode, len(results.hits)) == ("keyword", 1)
    assert str(folder) in results.notes[0]


def test_a_search_without_the_model_says_so_once_and_downloads_nothing(home):
    put(PAGES)
    searcher = Searcher(settings(embeddings=MODEL))
    first, second = (search("password", searcher=searcher) for _ in range(2))
    assert (first.mode, len(first.hits), second.notes) == ("keyword", 1, ())
    assert "docspider crawl" in first.notes[0]
    assert not (home / "models").exists()


def test_a_folder_without_a_model_is_named(tmp_path):
    put(PAGES)
    assert f"{tmp_path} is no folder with tokenizer.json" in Backfill(settings(embeddings=str(tmp_path))).finish()


def backfill_with_hub(hub, cache, *, download):
    code = f"""if True:
        from docspider.config import load_config
        from docspider.embeddings import Backfill
        print(Backfill(load_config().settings, download={download}).finish())"""
    environment = os.environ | {"DOCSPIDER_EMBEDDINGS": MODEL, "HF_ENDPOINT": hub, "HF_HOME": str(cache)}
    environment |= {"HF_HUB_CACHE": str(cache)}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)


def test_with_no_network_the_download_is_given_up_in_a_sentence(tmp_path):
    put(PAGES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = backfill_with_hub(f"http://127.0.0.1:{closed.getsockname()[1]}", tmp_path, download=True)
    assert ("out of reach" in run.stdout, run.stderr) == (True, "")


def test_a_backfill_that_may_not_download_asks_nobody(site, tmp_path):
    put(PAGES)
    assert "not downloaded yet" in backfill_with_hub(site.origin, tmp_path, download=False).stdout
    assert site.requests == []


def test_a_passage_spends_its_first_words_on_the_place_and_the_prose():
    text = "```py\nrun()\n```\n\nStarts the **job**."
    assert passage("4.1. Jobs", ("4.1. Jobs", "run(a, b=1)"), text) == "Jobs run: Starts the job . py run"
    assert (
        passage("Job queues", ("class JobQueue", "JobQueue.put"), "A, b; c. D")
        == "Job queues class JobQueue put: A b c. D"
    )


def test_the_sections_of_a_page_share_its_tokens():
    def page(title, sections):
        return f"# {title}\n\nText.\n\n" + "".join(f"## Part {n}\n\nText {n}.\n\n" for n in range(1, sections))

    put({"a": page("Topic", 1), "b": page("Guide", 6), "c": page("Reference", 60), "d": page("Release notes", 1)})
    with closing(Index(settings().database)) as index, index.snapshot() as snapshot:
        read = {(it.title, tokens_to_read(it)) for it in vectors.unembedded(snapshot.connection, 100)}
    assert read == {("Topic", 160), ("Guide", 80), ("Reference", 32), ("Release notes", 16)}


def cut_short(data):
    return data[: len(data) // 2]


def with_other_weights(data):
    middle = len(data) // 2
    return data[:middle] + bytes(byte ^ 1 for byte in data[middle : middle + 8]) + data[middle + 8 :]


@pytest.mark.parametrize(("part", "harm"), [("graph", cut_short), ("graph", with_other_weights), ("words", cut_short)])
def test_doctor_finds_a_damaged_model_and_repair_replaces_it(model_folder, monkeypatch, part, harm):
    store({"https://x.example/keys": "# Keys\n\nRotate them monthly.\n"})
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", MODEL)
    chosen = settings(embeddings=MODEL)
    assert Backfill(chosen, download=False).finish() == ""
    path = files.require(chosen).graph if part == "graph" else files.require(chosen).folder / files.TOKENIZER
    path.write_bytes(harm(sound := path.read_bytes()))
    assert [row["check"] for row in ask("doctor", "--json", code=1) if row["state"] == "problem"] == ["model"]
    assert "1 of 1 sections" in ask("doctor", "--repair")
    assert path.read_bytes() == sound
