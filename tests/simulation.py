"""A manual that is edited, moved and broken at random between crawls. Each seed gives one history.

Run `python tests/simulation.py FIRST LAST` for a range of seeds.
"""

import gc
import itertools
import random
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import let_hours_pass
from inprocess import Store
from loopback import Reply, Site, redirect

WORDS = [a + b for a in ("ba", "ke", "lo", "mu", "ni", "po", "ra", "se") for b in ("lt", "nd", "rk", "st", "mp", "x")]
STEPS = 3
DATES = ("none", "none", "true", "true", "lying")  # a lying sitemap leaves some edits out, and keeps deleted pages
ROUNDS = 7  # daily crawls, within which even a lie is found out
_MENU = '<nav class="sidebar"><ul><li><a href="./">Home</a><li><a href="hub.html">More</a></ul></nav>'
_numbers = itertools.count(1000)


def _notice(title, text):
    return (
        f"<html><head><title>{title}</title></head><body><main><h1>{title}</h1><p>{text} FAULT</p></main></body></html>"
    )


def _hang_up(_):
    raise ConnectionAbortedError


# What may stand in the place of any address. Each text has the word FAULT.
FAULTS = {
    "500": lambda _: Reply("FAULT", status=500),
    "503": lambda _: Reply("FAULT", status=503),
    "401": lambda _: Reply("FAULT", status=401),
    "firewall": lambda _: Reply("<html>Request blocked. FAULT</html>", status=403),
    "bot check": lambda _: Reply("FAULT", status=403, headers={"Cf-Mitigated": "challenge"}),
    "bot check with 200": lambda _: _notice("Just a moment", "Confirm you are a person.<script>check()</script>"),
    "login redirect": lambda seen: redirect(f"/login?next={seen.path}", 302),
    "login form": lambda _: _notice("Sign in", '<form><input type="password"></form>'),
    "expired session": lambda _: _notice("Your session has expired", f"Request {next(_numbers)}."),
    "notice within the menu": lambda _: _notice("Down for maintenance", "Sorry.").replace("<main>", f"{_MENU}<main>"),
    "away for now": lambda _: redirect("./", 302),
    "soft 404": lambda _: _notice("Page not found", "Sorry."),
    "hang-up": _hang_up,
    "empty": lambda _: Reply(""),
    "cut short": lambda _: Reply("<html><h1>FAULT", headers={"Content-Length": 999, "Connection": "close"}),
}
# Notices in words that docspider does not know. Only their number gives them away, so they replace every page.
WALLS = {
    "German": lambda seen: _notice("Hinweis", f"Die Seite {seen.path} ist gesperrt. Vorgang {next(_numbers)}."),
    "Japanese": lambda _: _notice("お知らせ", f"ただいま作業中です。番号{next(_numbers)}をお伝えください。"),
}
MARKDOWN_ANSWERS = {
    "HTML": None,
    "404": Reply(status=404),
    "406": Reply(status=406),
    "plain text": Reply("# Title\n\nOther words.\n", content_type="text/plain"),
    "redirect": redirect("/raw/page.md", 302),
}


@dataclass(eq=False)
class Topic:
    name: str  # which stays when the topic moves
    slug: str
    text: str
    parent: "Topic | str"  # a topic whose text links to it; or menu, hub or sitemap


class Manual:
    """The site's true state, and a server's answers for it."""

    def __init__(self, site, rng, dates, dice):
        """`dice` decides all about the `dates`, so that a seed has the same edits and faults with any of them."""
        self.dates, self.dice, self.lastmods, self.deleted = dates, dice, {}, []
        self.site, self.rng, self.root, self.old_roots = site, rng, "/docs/", []
        self.topics, self.old_slugs, self.faults, self.log = [], {}, {}, []
        self.markdown = rng.choice(list(MARKDOWN_ANSWERS))
        self.habits = {it for it in ("cookie", "session ids", "stamps", "S3") if rng.random() < 0.25}
        self.log.append(f"habits {sorted(self.habits)}, Markdown gets {self.markdown}, dates are {dates}")
        for parent in ("menu", "menu", "menu", "hub", "hub", "sitemap", None, None):
            self.add(parent)
        site.fallback = self.answer

    def add(self, parent=None):
        name = "topic" + "".join(self.rng.choices("abcdefghijklmnop", k=6))
        self.topics.append(Topic(name, name, self._text(), parent or self._any_parent()))
        return self.topics[-1].name

    def rewrite(self):
        chosen = self.rng.sample(self.topics, self.rng.choice([1, 2, len(self.topics)]))
        for topic in chosen:
            topic.text = self._text()
        return len(chosen)

    def delete(self):
        if topic := self.rng.choice([*self.topics[3:], None]):
            self.topics.remove(topic)
            self.deleted += [topic] * self._lies()
            for child in (it for it in self.topics if it.parent is topic):
                child.parent = topic.parent
        return topic and topic.name

    def rename(self):
        topic = self.rng.choice(self.topics)
        self.old_slugs[topic.slug], topic.slug = topic, f"{topic.slug}x"
        return topic.name

    def refile(self):
        if topic := self.rng.choice([*self.topics[3:], None]):
            topic.parent = self._any_parent(before=topic)
        return topic and topic.name

    def move_site(self):
        self.old_roots.append(self.root)
        self.root = f"/manual{'s' * len(self.old_roots)}/"

    def edit(self):
        edits = [self.add, self.rewrite, self.delete, self.rename, self.refile, self.move_site]
        for change in self.rng.choices(edits, [4, 4, 3, 3, 3, 1], k=self.rng.randrange(4)):
            self.log.append(f"{change.__name__} {change()}")

    def break_down(self):
        pages = [f"{self.root}{topic.slug}.html" for topic in self.topics]
        others = [self.root, f"{self.root}hub.html", f"{self.root}hub.html", "/robots.txt", f"{self.root}sitemap.xml"]
        others += [f"{self.root}{slug}.html" for slug in self.old_slugs] + self.old_roots
        if self.rng.random() < 0.15:
            names = dict.fromkeys([*pages, *self.rng.sample(others, 2)], self.rng.choice(list(WALLS)))
        else:
            chosen = self.rng.sample(pages + others, self.rng.choice([1, 1, 2, 4, len(pages)]))
            names = {path: self.rng.choice(list(FAULTS)) for path in chosen}
        self.faults = {path: (FAULTS | WALLS)[name] for path, name in names.items()}
        self.log.append(f"faults {names}")

    def answer(self, seen):
        path = re.split("[;?]", seen.path)[0]
        if path in self.faults:
            return self.faults[path](seen)
        if "cookie" in self.habits and "visitor" not in seen.headers.get("Cookie", ""):
            return Reply(status=302, headers={"Location": seen.path, "Set-Cookie": "visitor=1; Path=/"})
        if old := next((root for root in self.old_roots if path.startswith(root)), None):
            return redirect(self.root + path.removeprefix(old))
        if (body := self._body(path)) is None:
            denied = Reply("<Error><Code>AccessDenied</Code></Error>", 403, "application/xml")
            return denied if "S3" in self.habits else Reply("Not found", status=404)
        if "markdown" in seen.headers["Accept"] and isinstance(body, str) and "<html" in body:
            return MARKDOWN_ANSWERS[self.markdown] or body
        return body

    def _body(self, path):
        if path == "/login":
            return FAULTS["login form"](None)
        slug = path.removeprefix(self.root).removesuffix(".html")
        if slug == "":
            return self._page("Welcome", "The front page of a manual about nothing much.", [])
        if slug == "hub":
            return f"<html><body><ul>{self._links([*self._under('hub'), self.topics[0]], 'li')}</ul></body></html>"
        if slug == "sitemap.xml":
            return self._sitemap()
        if (topic := self.old_slugs.get(slug)) in self.topics:
            return redirect(f"{self.root}{topic.slug}.html")
        topic = next((it for it in self.topics if it.slug == slug), None)
        return topic and self._page(topic.name, topic.text, self._under(topic))

    def _sitemap(self):
        entries = [f"<loc>{self.site.url(self.root)}</loc>"]
        most = [it for it in (*self.topics, *self.deleted) if it.parent == "sitemap" or it.name[-1] not in "abc"]
        for topic in self._under("sitemap") if self.dates == "none" else most:
            date = "" if self.dates == "none" else f"<lastmod>{self._lastmod(topic)}</lastmod>"
            entries.append(f"<loc>{self.site.url(self.root)}{topic.slug}.html</loc>{date}")
        return f"<urlset>{''.join(f'<url>{entry}</url>' for entry in entries)}</urlset>"

    def _lastmod(self, topic):
        """It moves with the topic's text and the links in that, and not with the menu."""
        content = topic.text, [child.slug for child in self._under(topic)]
        dated, year = self.lastmods.get(topic, (content, 2000))
        self.lastmods[topic] = content, (year := year + (dated != content and not self._lies()))
        return f"{year}-05-01"

    def _lies(self):
        return self.dates == "lying" and self.dice.random() < 0.5

    def _page(self, title, text, children):
        menu = f'<li><a href="./">Home</a></li>{self._links(self._under("menu"), "li")}'
        menu += '<li><a href="hub.html">More</a></li>'
        return (
            f'<html><head><title>{title}</title></head><body><nav class="sidebar"><ul>{menu}</ul></nav>'
            f"<main><h1>{title}</h1><p>{text}</p>{self._links(children, 'p')}</main></body></html>"
        )

    def _links(self, topics, tag):
        suffix = f";jsessionid=A{next(_numbers)}" * ("session ids" in self.habits)
        suffix += f"?v=170000{next(_numbers)}" * ("stamps" in self.habits)
        lead = "" if tag == "li" else "It goes on in "
        return "".join(f'<{tag}>{lead}<a href="{it.slug}.html{suffix}">{it.name}</a></{tag}>' for it in topics)

    def _under(self, parent):
        return [topic for topic in self.topics if topic.parent == parent]

    def _any_parent(self, before=None):
        earlier = self.topics[: self.topics.index(before)] if before else self.topics
        return self.rng.choice(["menu", "hub", "sitemap", *self.rng.sample(earlier, 2)])

    def _text(self):
        return " ".join(self.rng.choices(WORDS, k=self.rng.choice([12, 60, 700]))) + "."


def play(seed, folder, dates=None):
    """Raises AssertionError, with the history so far, if a page is lost or spoilt.

    A manual without dates is crawled with --refresh, and one with dates once a day.
    """
    rng, dice = random.Random(seed), random.Random(f"dates {seed}")
    with Site() as site:
        manual = Manual(site, rng, dates := dates or dice.choice(DATES), dice)
        store, fresh = (Store(folder / name, site.url(manual.root), max_depth=50) for name in ("kept", "fresh"))

        def crawl(of):
            if of.settings.database.exists():
                let_hours_pass(24, of.settings.home)
            report, pages = of.crawl(refresh=dates == "none"), of.pages()
            manual.log.append(f"crawl: {report.error} {report.failed} {report.warnings} {report.confirmed} confirmed")
            return report, pages

        def held(pages):
            return {text.partition("\n")[0].removeprefix("# ") for text in pages.values()}

        def check(holds, what):
            assert holds, "\n".join([what, *manual.log])

        report, pages = crawl(store)
        check(report.ok and held(pages) >= {topic.name for topic in manual.topics}, "the first crawl is short")
        for _ in range(STEPS):
            had = held(pages)
            manual.edit()
            manual.break_down()
            report, pages = crawl(store)
            stale = [it.name for it in manual.topics if it.text not in " ".join(pages.values())]
            has_spoken = report.error or report.failed or report.dead or report.skipped or report.warnings
            check(not stale or has_spoken or (dates == "lying" and report.confirmed), "it kept quiet")
            check(not (lost := (had & {topic.name for topic in manual.topics}) - held(pages)), f"lost {lost}")
            check(not (spoilt := [it for it, text in pages.items() if "FAULT" in text]), f"spoilt {spoilt}")
        manual.faults = {}
        (report, pages), (fresh_report, fresh_pages) = crawl(store), crawl(fresh)
        check(report.ok and fresh_report.ok, "a healthy crawl failed")
        if dates == "true":
            check(pages.items() >= fresh_pages.items(), "a true sitemap left a page stale")
        for _ in range(ROUNDS * (dates != "none")):  # menus change without a date, and a lie must be found
            if (pages, store.contents()) != (fresh_pages, fresh.contents()):
                report, pages = crawl(store)
                check(report.ok, "a healthy crawl failed")
        differing = {path for path, _ in pages.items() ^ fresh_pages.items()}
        check(not differing, f"unlike a fresh crawl in {differing}")
        check(store.contents() == fresh.contents(), "its contents are unlike a fresh crawl's")


def main(first, last):
    failed = 0
    for seed in range(first, last):
        with tempfile.TemporaryDirectory(prefix=f"history-{seed}-") as folder:
            try:
                play(seed, Path(folder))
            except Exception as error:  # noqa: BLE001 (a crash is reported with its seed too)
                failed += 1
                print(f"seed {seed}: {type(error).__name__}: {error}", end="\n\n", flush=True)
        if seed == first:
            gc.freeze()  # the collector need not search the libraries again, which the first history has loaded
    print(f"{last - first - failed:,} of {last - first:,} histories lost no page and ended equal to a fresh crawl")
    return failed


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
