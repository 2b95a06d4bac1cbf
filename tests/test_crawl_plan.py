import contextlib
import dataclasses
from pathlib import Path

from commands import write_seeds

from docspider.config import Source, load_config
from docspider.config.tables import source_to_json
from docspider.crawling.start_page import SiteFacts
from docspider.navigation import Profile, Scope
from docspider.sources.plan import Planner
from docspider.store.writer import Writer

SITE = "https://docs.acme.example"


def planner():
    return contextlib.closing(Planner(load_config(trust_cwd=True)))


def planned(*targets, **flags):
    with planner() as plans:
        return plans.crawl(targets, flags)


def note_crawl(source, version):
    """As a crawl leaves it whose scope is the start page's folder."""
    survey = SiteFacts(profile=Profile(scope=Scope((source.url,), start=source.url)))
    with Writer(load_config().settings) as writer, writer.transaction():
        writer.set_profile(writer.put_version(source, version, remembered=True).id, survey.to_json())


def test_unnamed_seeds_keep_their_names_from_run_to_run_and_only_versions_share_one(monkeypatch):
    folders = {"1.0/server": "1.0", "2.0/server": "2.0", "3.0/client": "3.0"}
    monkeypatch.setenv("SEED_URLS", ",".join(f"{SITE}/{folder}/" for folder in folders))

    first = planned()
    for job, version in zip(first, folders.values(), strict=True):
        note_crawl(job.source, version)

    assert [job.source.name for job in first] == ["acme", "acme", "acme-client"]
    assert planned() == first


def test_another_manual_under_another_version_number_gets_its_own_name():
    note_crawl(Source(name="acme", url=f"{SITE}/1.0/server/"), "1.0")
    names = [planned(f"{SITE}/2.0/{folder}/")[0].source.name for folder in ("server", "client")]
    assert names == ["acme", "acme-client"]


def test_naming_a_detected_version_keeps_the_sources_flags():
    source = Source(name="acme", url=f"{SITE}/1.0/", max_pages=5)
    note_crawl(source, "1.0")
    assert planned(source.url, version="1.0")[0].source == dataclasses.replace(source, version="1.0")


def test_the_same_command_plans_the_same_stored_settings_again():
    [first] = planned(f"{SITE}/m/", name="acme", delay=0.2)
    note_crawl(first.source, "latest")
    [again] = planned(f"{SITE}/m/", name="acme", delay=0.2)
    assert (source_to_json(again.source), again.source.states("delay")) == (source_to_json(first.source), True)


def test_a_page_of_a_listed_source_means_its_table_as_it_is_now():
    note_crawl(Source(name="acme", url=f"{SITE}/m/"), "latest")
    write_seeds(f'[[source]]\nname = "acme"\nurl = "{SITE}/m/"\nmax_pages = 7\n')
    [job] = planned(f"{SITE}/m/page")
    assert (job.source.max_pages, job.remembered) == (7, False)


def test_a_page_that_joins_local_files_is_fetched_as_any_other():
    note_crawl(Source(name="notes", url=str(Path("*.md").absolute()), kind="files"), "latest")
    with planner() as plans:
        [job] = plans.fetch([f"{SITE}/page"], {"name": "notes"})
    assert (job.source.name, job.source.kind, job.source.url) == ("notes", "pages", f"{SITE}/")


def test_a_fetch_into_a_listed_source_has_its_credentials_before_the_first_crawl():
    write_seeds(f'[[source]]\nname = "acme"\nurl = "{SITE}/m/"\ncookies_env = "COOKIE"\n')
    with planner() as plans:
        [job] = plans.fetch([f"{SITE}/m/page"], {"name": "acme"})
    assert job.source.cookies_env == "COOKIE"
