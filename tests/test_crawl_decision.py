"""What happens to one address, for each thing that can be stored and each answer that a site can give."""

import dataclasses

import pytest

from docspider.config import Source
from docspider.crawling.decision import LEFT_OUT, AddressState, Answer, Step, Write, decide, first_step, what_to_write
from docspider.crawling.run import Job
from docspider.store.content import Content
from docspider.store.rows import PageRow
from docspider.store.visits import Visit

URL, HOUR, NOW = "https://docs.example/a", 3600, 10**9
SOURCE = Source(name="docs", url="https://docs.example/")


def blank(record, **values):
    return record(**{field.name: "" for field in dataclasses.fields(record)} | values)


def page(hours=0.0, via="crawl"):
    return blank(PageRow, url=URL, via=via, fetched_at=NOW - hours * HOUR, text_hash="old", body_hash="old")


def seen(outcome="page", hours=0.0):
    return Visit(URL, outcome, visited_at=NOW - hours * HOUR, menu="menu", links=b"links")


def case(stored=None, last=None, *, rules_changed=False, left_out=False, is_refresh=False, **switches):
    facts = {"rules_changed": rules_changed, "left_out": left_out, "is_refresh": is_refresh, "fallback": "fallback"}
    return AddressState(job=Job(source=SOURCE, **switches), url=URL, now=NOW, page=stored, last_visit=last, **facts)


def said(outcome, **fields):
    return Answer(Visit(URL, outcome, **fields))


def shown(size=9000, text="new", body="new", **fields):
    return Answer(Visit(URL, "page"), blank(Content, size=size, text_hash=text, body_hash=body), **fields)


FIRST_STEPS = {
    "unknown": (case(), Step.ASK),
    "fresh": (case(page(19), seen()), "page"),
    "due at four fifths of its TTL": (case(page(19.3), seen()), Step.ASK),
    "confirmed in the future": (case(page(-5), seen()), Step.ASK),
    "refresh": (case(page(), seen(), refresh=True), Step.ASK),
    "force": (case(page(), seen(), force=True), Step.ASK),
    "fresh but read by older rules": (case(page(), seen(), rules_changed=True), Step.RECONVERT),
    "fresh but its links are lost": (case(page()), Step.RECONVERT),
    "fresh but its visit says otherwise": (case(page(), seen("dead")), Step.RECONVERT),
    "fetched pages last a week": (case(page(100, "fetch"), seen()), "page"),
    "a fetch uses the whole TTL": (case(page(23), seen(), pages=(URL,)), "page"),
    "a fetch needs no links": (case(page(), pages=(URL,)), "page"),
    "pasted text": (case(page(9999, "text"), force=True, rules_changed=True), "page"),
    "pasted text, fetched by force": (case(page(0, "text"), force=True, pages=(URL,)), Step.ASK),
    "lately dead": (case(None, seen("dead", 1)), "dead"),
    "dead for a day": (case(None, seen("dead", 24)), Step.ASK),
    "lately dead, but asked for by name": (case(None, seen("dead"), pages=(URL,)), Step.ASK),
    "a hub under older rules": (case(None, seen("hub"), rules_changed=True), Step.ASK),
    "a page that was pruned": (case(None, seen()), Step.ASK),
    "a listing is no visit to a page": (case(None, seen("listing")), Step.ASK),
}


@pytest.mark.parametrize(("given", "expected"), FIRST_STEPS.values(), ids=FIRST_STEPS)
def test_the_first_step(given, expected):
    step = first_step(given)
    assert (step if isinstance(step, Step) else step.outcome) == expected


STORED = case(page(), seen())
# The outcome, whether the earlier links are kept, and what is written.
DECISIONS = {
    "new page": (case(), shown(), ("page", False, Write.PAGE)),
    "new short page": (case(), shown(10), ("page", False, Write.PAGE)),
    "new short page in a refresh": (case(is_refresh=True), shown(10), Step.WAIT),
    "a hub that is refused": (case(None, seen("hub")), said("refused"), ("refused", True, Write.NOTHING)),
    "a hub that is empty": (case(None, seen("hub")), said("skipped"), Step.WAIT),
    "a hub that is away for now": (case(None, seen("hub")), said("redirect", temporary=True), Step.WAIT),
    "a hub that is gone": (case(None, seen("hub")), said("dead"), ("dead", False, Write.VISIT)),
    "a hub as it was": (case(None, seen("hub")), Answer(seen("hub")), ("hub", True, Write.VISIT)),
    "changed": (STORED, shown(), ("page", False, Write.PAGE)),
    "unchanged": (STORED, said("page"), ("page", True, Write.CONFIRMATION)),
    "unchanged, under older rules": (case(page(), seen(), rules_changed=True), said("page"), Step.RECONVERT),
    "unchanged, its links lost": (case(page()), said("page"), Step.RECONVERT),
    "become short": (STORED, shown(10), Step.WAIT),
    "short, with the same text": (STORED, shown(10, text="old"), ("page", False, Write.PAGE)),
    "short, from the same body": (STORED, shown(10, body="old"), ("page", False, Write.PAGE)),
    "short, and trusted": (case(page(), seen(), allow_removals=True), shown(10), ("page", False, Write.PAGE)),
    "short, fetched by force": (case(page(), force=True, pages=(URL,)), shown(10), ("page", False, Write.PAGE)),
    "without a part": (STORED, shown(withheld="403"), ("failed", True, Write.NOTHING)),
    "the page for unknown paths": (STORED, shown(text="fallback"), ("missing", True, Write.NOTHING)),
    "the page for unknown paths, new": (case(), shown(text="fallback"), ("missing", False, Write.VISIT)),
    "failed": (STORED, said("failed"), ("failed", True, Write.NOTHING)),
    "refused": (STORED, said("refused"), ("refused", True, Write.NOTHING)),
    "failed, new": (case(), said("failed"), ("failed", False, Write.NOTHING)),
    "gone": (STORED, said("dead"), ("dead", False, Write.NOTHING)),
    "a dead link": (case(), said("dead"), ("dead", False, Write.VISIT)),
    "moved": (STORED, said("redirect"), ("redirect", False, Write.NOTHING)),
    "away for now": (STORED, said("redirect", temporary=True), ("redirect", True, Write.NOTHING)),
    "an excluded start page": (case(left_out=True), shown(), ("hub", False, Write.VISIT)),
    "excluded, but fetched": (case(page(0, "fetch"), seen(), left_out=True), shown(), ("page", False, Write.PAGE)),
}


@pytest.mark.parametrize(("given", "answer", "expected"), DECISIONS.values(), ids=DECISIONS)
def test_what_an_answer_leads_to(given, answer, expected):
    result = decide(given, answer)
    if isinstance(result, Visit):
        assert result.detail != LEFT_OUT or given.left_out
        result = result.outcome, result.links == b"links", what_to_write(given, result, answer)
    assert result == expected


@pytest.mark.parametrize(("doubt", "outcome", "keeps_links"), [("a notice", "failed", True), ("", "page", False)])
@pytest.mark.parametrize("given", [STORED, case(None, seen("hub"), is_refresh=True)], ids=["page", "hub"])
def test_a_suspect_answer_is_settled_once_it_is_known_whether_to_doubt_it(given, doubt, outcome, keeps_links):
    visit = decide(given, shown(10), doubt=doubt)
    assert (visit.outcome, visit.links == b"links") == (outcome, keeps_links)
