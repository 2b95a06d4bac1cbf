"""A site's template is learnt from the whole crawl, and stays the same from one crawl to the next."""

from commands import ask, crawl, run, sql, stored
from loopback import Reply

TAGLINE = "Kettles for a warmer world"
PATHS = ["/manual/", *(f"/manual/p{number}.html" for number in range(23))]


def topic(number, *, token=0):
    """The first pages, which a crawl samples, do not show the tagline."""
    menu = "".join(f'<li><a href="{path}">Topic {at}</a></li>' for at, path in enumerate(PATHS))
    closing = f'<p class="t">{TAGLINE}</p>' * (number > 5)
    text = f"<h1>Topic {number}</h1><p>About the word{number}x feature.</p>{closing}"
    return f"<title>Topic {number}</title><nav><ul>{menu}</ul></nav><main>{text}</main><!-- {token} -->"


def serve(site, **options):
    for number, path in enumerate(PATHS):
        site[path] = Reply(topic(number, **options), etag=False)
    return site.url("/manual/")


def test_earlier_pages_are_converted_again_and_no_later_crawl_sees_a_change(site):
    report = crawl(serve(site))
    pages = stored(site)
    assert (report["added"], report["changed"]) == (len(PATHS), 0)
    assert not any(TAGLINE in text for text in pages.values())

    serve(site, token=1)
    assert crawl("--refresh")["changed"] == 0
    assert stored(site) == pages

    site["/manual/unlisted.html"] = topic(99)
    run("fetch", site.url("/manual/unlisted.html"))
    assert stored(site)["/manual/unlisted.html"] == "# Topic 99\n\nAbout the word99x feature.\n"


def test_pages_that_were_stored_without_traits_get_them_from_reindex_or_the_next_crawl(site):
    crawl(serve(site))
    pages, learnt = stored(site), "SELECT json_extract(profile, '$.profile.template') FROM versions"
    template = sql(learnt)
    for repair in (lambda: ask("reindex"), crawl):
        sql("DELETE FROM traits")
        sql("UPDATE versions SET profile = json_remove(profile, '$.profile.template')")
        site.take_paths()
        repair()
        assert (stored(site), sql(learnt), site.take_paths()) == (pages, template, [])
