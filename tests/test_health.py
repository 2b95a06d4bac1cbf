"""`status`, `doctor` and the other commands never look healthier than the index is."""

import contextlib
import dataclasses

import pytest
from commands import ask, manual, run, sql, write_seeds
from searching import Endpoint
from stored import store

from docspider.cli import options
from docspider.config import Source, load_config
from docspider.crawling import failures, progress
from docspider.crawling.report import Report
from docspider.embeddings import Backfill, models
from docspider.store import locks
from docspider.store.writer import Writer

URL = "https://docs.example/manual/"
PAGES = {URL: "# Manual\n\nThe heron wades.\n"}


def table(name="demo", url=URL, more=""):
    return f'[[source]]\nname = "{name}"\nurl = "{url}"\n{more}\n'


def alerts():
    found = ask("status", "--json")["alerts"]
    ask("status", "--check", code=int(bool(found)))
    return {(alert["name"], alert["source"]): alert["message"] for alert in found}


@contextlib.contextmanager
def writing():
    with Writer(load_config().settings) as writer, writer.transaction():
        yield writer


def begin_a_crawl(name="demo", **keys):
    with writing() as writer:
        row = writer.put_version(Source(name=name, url=URL, **keys), "latest")
        return writer.begin_crawl(row.id)


def test_a_listed_source_or_version_of_which_nothing_is_stored_is_an_alert(monkeypatch):
    store(PAGES, version="1")
    write_seeds(table(more='version = "1"'))
    assert not alerts()
    write_seeds(table(more='version = "1"') + table(url=URL + "2/", more='version = "2"') + table("other", URL + "o/"))
    assert set(alerts()) == {("never_crawled", "demo"), ("never_crawled", "other")}
    monkeypatch.setenv("SEED_URLS", f"{URL},https://new.example/")
    assert set(alerts()) == {("never_crawled", "https://new.example/")}


def test_a_first_crawl_is_an_alert_until_it_succeeds():
    begin_a_crawl()
    assert "killed" in alerts()["never_crawled", "demo"]
    with locks.crawling(load_config().settings, "demo"):
        assert "running now" in alerts()["never_crawled", "demo"]
    store(PAGES)
    assert not alerts()


def test_a_killed_crawl_is_an_alert_but_a_running_one_is_not():
    store(PAGES)
    begin_a_crawl()
    with locks.crawling(load_config().settings, "demo"):
        assert not alerts()
        assert "being crawled" in ask("status")
    assert "killed" in alerts()["crawl_failed", "demo"]
    sql("DELETE FROM crawls")  # as after 30 days
    assert ("crawl_failed", "demo") in alerts()


def test_single_fetches_neither_raise_nor_clear_an_alert():
    begin_a_crawl("loose", kind="pages")
    row = store(PAGES)
    with writing() as writer:
        writer.begin_crawl(row.id)
    assert not alerts()
    with writing() as writer:
        failures.record(writer, [Report("demo", URL, "site", error="It broke.")], ())
        writer.end_crawl(writer.begin_crawl(row.id), Report("demo", URL, "site", full=False).as_json())
    assert "It broke." in alerts()["crawl_failed", "demo"]


def test_a_few_failed_pages_and_gaps_are_alerts():
    row = store(PAGES)
    with writing() as writer:
        report = Report("demo", URL, "site", failed={URL: "HTTP 500"}, kept=1)
        writer.end_crawl(writer.begin_crawl(row.id), report.as_json())
        writer.set_incomplete(row.id, "max_pages = 1 left 9 links unvisited")
    assert "HTTP 500" in alerts()["crawl_failed", "demo"]
    assert "max_pages" in alerts()["incomplete", "demo"]


def test_a_crawl_that_cannot_start_is_an_alert_until_one_succeeds(site):
    url = manual(site, 1)
    store({url: "# Topic\n\nText.\n"})
    write_seeds(table(url=url, more='delay = 0\ncookies_env = "DEMO_TOKEN"'))
    run("crawl", code=2)
    assert "DEMO_TOKEN" in alerts()["crawl_failed", "demo"]
    run("crawl", DEMO_TOKEN="a=b")
    assert not alerts()


def test_a_source_that_left_the_configuration_is_marked():
    store(PAGES)
    write_seeds(table())
    assert "seeds.toml" not in ask("status")
    write_seeds("")
    assert "not in seeds.toml" in ask("status")
    assert ask("status", "--json")["sources"][0]["scheduled"] is False
    sql("UPDATE versions SET remembered = 1")
    assert "seeds.toml" not in ask("status")


@pytest.mark.parametrize("target", [[], ["demo"], [URL]])
def test_a_flag_for_a_listed_source_is_said_to_last_one_run(target, capsys):
    write_seeds(table(more="max_depth = 2"))
    options.planned({"max_pages": 5, "max_depth": 2}, lambda planner, flags: planner.crawl(target, flags))
    assert "only this run uses --max-pages; the next crawl" in capsys.readouterr().err


def test_a_flag_that_is_remembered_gets_no_warning_but_one_for_a_fetch_does(capsys):
    store(PAGES)
    options.planned({"max_pages": 5}, lambda planner, flags: planner.crawl(["demo", "https://new.example/"], flags))
    options.planned({"render": "always"}, lambda planner, flags: planner.fetch(["https://new.example/a"], flags))
    assert capsys.readouterr().err == ""
    options.planned({"render": "always"}, lambda planner, flags: planner.fetch([URL], flags))
    assert "only this run uses --render" in capsys.readouterr().err


def test_remove_says_when_the_next_crawl_brings_it_back(monkeypatch):
    store({URL + "old/": "# Old\n\nText.\n"}, version="1")
    store(PAGES, version="2", versions=2)
    sql("UPDATE versions SET remembered = 1 WHERE name = '2'")
    assert "bring it back" in ask("remove", "demo@1")
    assert "bring it back" not in ask("remove", "demo")
    store(PAGES)
    monkeypatch.setenv("SEED_URLS", URL)
    assert "SEED_URLS still lists" in ask("remove", "demo")


def test_reindex_skips_a_busy_source_and_goes_on():
    store(PAGES, source="busy")
    store(PAGES, source="calm")
    with locks.crawling(load_config().settings, "busy"):
        said = ask("reindex", code=1)
    assert "busy: skipped" in said and "Rebuilt 1 page" in said


def test_plain_output_says_once_that_embedding_outlasts_the_crawl(caplog):
    store(PAGES)
    display = progress.Display()
    display.reports.append(Report("demo", URL, "site"))
    display.step("Embedding sections", 0, 9)
    assert not caplog.messages
    display.reports[0].finished = True
    with Endpoint() as endpoint:
        assert Backfill(endpoint.settings(), on_progress=display.step).finish() == ""
    display.step("Embedding sections", 1, 9)
    assert ["still running, with 1 section to go" in message for message in caplog.messages] == [True]


def test_an_unexpected_error_in_embedding_is_named_and_logged(monkeypatch, caplog):
    store(PAGES)
    monkeypatch.setattr(models, "load", lambda _: 1 / 0)
    settings = dataclasses.replace(load_config().settings, embeddings="words", embeddings_url="http://127.0.0.1:9")
    assert "ZeroDivisionError" in Backfill(settings).finish()
    assert "Traceback" in caplog.text
