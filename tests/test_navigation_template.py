"""Furniture and titles, from one page and from what a whole site repeats."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docspider.config.model import Source
from docspider.navigation import Profile, read, template
from docspider.records import Fetched

SOURCE = Source(name="kettle", url="https://kettle.test/")
NAMES = ["Cups", "Lids", "Pots", "Jugs", "Mugs", "Trays", "Spoons", "Cosies"]
OWN = "<p>Rinse the {name}.</p>"


def page(name, body, title="{name}"):
    others = {"before": NAMES[NAMES.index(name) - 1], "after": NAMES[NAMES.index(name) - len(NAMES) + 1]}
    html = f"<meta charset=utf-8><title>{title}</title><body>{body}".format(name=name, **others)
    return Fetched(f"{SOURCE.url}{name}", html.encode())


def converted(pages):
    """As a crawl converts them: once each, and again those that the template touches."""
    documents = [read(it, Profile(), SOURCE).document for it in pages]
    profile = Profile(template=template.learn(it.traits for it in documents))
    final = [read(it, profile, SOURCE).document for it in pages]
    for first, last in zip(documents, final, strict=True):
        assert template.is_outdated(first.traits, profile.template) or first == last
        assert not template.is_outdated(last.traits, profile.template)
    return final


def site(body, title="{name}"):
    return converted([page(name, body, title) for name in NAMES])


@pytest.mark.parametrize(
    "wrapper",
    ["<main>{}</main>", "{}", '<div class="nav-container" data-component="k"></div><article class="doc">{}</article>'],
)
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("", '<div class="q"><h2>Ihre Meinung</h2><p>Hilfreich?</p><button>Ja</button><button>Nein</button></div>'),
        ("", '<div class="x"><a href="{before}">{before}</a><a href="{after}">{after}</a></div>'),
        ("", '<p class="t">Kettles for a warmer world, since long before anyone who reads this page was born.</p>'),
        ("", "<hr>Made in a shed"),
        ("", '<div class="y"><a href="{after}">Weiter: {after}</a></div>'),
        ('<div><a href="/"><img alt="Shed Works"></a></div>', '<a href="{after}"><img alt="Weiter"></a>'),
        ("", f'<p class="legal">{"No kettle is warranted to boil. " * 20}</p>'),
        ("", '<div class="noprint"><h3>Comments</h3><p><b>Note:</b> be kind.</p></div>'),
        ("", '<p><a href="src/{name}">View source</a></p>'),
        ("", "<p>Ring us on weekdays.</p>"),
        ('<div class="w"><a href="{before}">{before}</a></div>', ""),
        ("<div><b>Shed Works</b> since 1901</div>", ""),
    ],
)
def test_what_a_site_puts_around_short_pages_goes(wrapper, above, below):
    documents = site(wrapper.format(f"{above}<h1>{{name}}</h1>{OWN}{below}"))
    assert [it.markdown for it in documents] == [f"# {name}\n\nRinse the {name}.\n" for name in NAMES]


def test_a_tagline_beside_every_title_goes():
    body = f'<div><h1>{{name}}</h1><p class="v">Shed Works</p></div>{OWN}'
    assert site(body)[0].markdown == "# Cups\n\nRinse the Cups.\n"


def test_a_label_that_most_pages_have_on_a_button_goes():
    [first, *_] = site(f"<main><h1>{{name}}</h1>{OWN}<div><button>Vergrößern</button></div><p>Dry {{name}}.</p></main>")
    assert first.markdown == "# Cups\n\nRinse the Cups.\n\nDry Cups.\n"


@pytest.mark.parametrize(
    "body",
    [
        "<h2>Precious</h2>" + OWN,
        OWN + "<h2>Support</h2><p>Ask us.</p><p>We are Precious.</p>",
        OWN + "<section><h2>Precious</h2><p>Ask us.</p></section>",
        OWN + "<pre>Precious</pre>",
        OWN + '<div class="related"><a href="{after}">Precious {after}</a> <a href="{before}">{before}</a></div>',
        OWN + '<p class="x"><a href="{after}">Precious {after}</a></p>',
        OWN + "<div><button>Precious</button> <span>/{name}</span></div>",
        OWN + '<div class="warning">Precious things break.</div>',
        OWN + '<p class="n">Note: Precious things break.</p>',
        OWN + "<ul><li>Precious</li></ul>",
        OWN + '<p class="l">See also</p><div class="s"><a href="{after}">Precious {after}</a></div>',
        "<p>Wear Precious gloves.</p>" + OWN,
        '<div class="draft">This Precious text may change.</div>' + OWN,
        OWN + '<p class="m">Precious</p><p>Dry the {name}.</p>',
        '<p class="in">Package <a href="p">org.kettle.Precious</a></p>' + OWN,
    ],
)
def test_real_text_that_every_page_shares_stays(body):
    assert all("Precious" in it.markdown for it in site(f"<main><h1>{{name}}</h1>{body}</main>"))


def test_a_paragraph_that_is_styled_as_a_heading_stays_on_pages_without_a_title():
    assert all("Overview" in it.markdown for it in site(f'<p class="p_Heading2">Overview</p>{OWN}'))


@pytest.mark.parametrize("footer", ['<div role="contentinfo">Shed</div>', '<div class="footer">© 2031 Shed</div>'])
def test_a_footer_within_a_generators_content_goes(footer):
    body = f'<div class="nav-container" data-component="k"></div><article class="doc"><h1>Cups</h1>{OWN}{footer}'
    assert "Shed" not in converted([page("Cups", body)])[0].markdown


def test_a_closing_line_that_only_some_pages_share_stays():
    closing = '<p class="c">Restart afterwards.</p>'
    pages = [page(name, f"<h1>{{name}}</h1>{OWN}{closing * (at % 2)}") for at, name in enumerate(NAMES)]
    assert sum("Restart" in it.markdown for it in converted(pages)) == 4


def test_the_template_depends_on_neither_order_nor_copies_nor_an_earlier_template():
    pages = [page(name, f'<h1>{{name}}</h1>{OWN}<p class="t">Shed Works</p>', "{name} | Kettle") for name in NAMES]
    traits = [read(it, Profile(), SOURCE).document.traits for it in pages]
    learnt = template.learn(traits)
    assert learnt == template.learn(random.Random(1).sample(traits, len(traits)) + traits[:1] * 20) != ()
    profile = Profile.from_json(replace(Profile(), template=learnt).to_json())
    assert template.learn(read(it, profile, SOURCE).document.traits for it in pages) == learnt


def test_a_sites_name_in_every_title_touches_no_page_that_has_a_heading():
    pages = [page(name, f"<h1>{{name}}</h1>{OWN}", "{name} | Kettle") for name in NAMES]
    traits = [read(it, Profile(), SOURCE).document.traits for it in pages]
    assert not any(template.is_outdated(it, template.learn(traits)) for it in traits)


def test_a_profile_of_the_first_format_loads():
    assert Profile.from_json('{"title": "Kettle", "furniture": [["/html/body/p", "Shed"]]}').title == "Kettle"


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ('<p>You are in: <a href="/">Home</a> &gt; <a href="care">Care</a></p>', ""),
        ('<table><tr><th>Shed Manual</th></tr><tr><td><a accesskey="N" href="b">Vor</a></td></tr></table>', ""),
        ('<div><h1>Cups</h1></div><p class="crumbs">Navigation: top</p>', ""),
        ('<div class="breadcrumb"><div>Care</div><div>Dishes</div></div>', ""),
        ("", '<div><a href="a"><span>← Previous Page</span> Pots</a> <a href="b" rel="next">Lids</a></div>'),
        ("", '<ul><li><a accesskey="p" href="a">Zurück</a></li><li><a href="#">Hoch</a></li></ul>'),
        ("", '<div><b>Parent topic:</b> <a href="care">Care</a></div>'),
        (
            "",
            '<div><h3>Your view</h3><p class="feedback-q">Was this helpful?</p><a href="y">Yes</a></div>',
        ),
        ("", '<p><a href="edit">Edit this page</a></p><p>Last updated on 3 May</p>'),
    ],
)
def test_furniture_that_says_what_it_is_goes_from_a_single_page(above, below):
    [document] = converted([page("Cups", f"<main>{above}<h1>Cups</h1>{OWN}{below}</main>")])
    assert document.markdown == "# Cups\n\nRinse the Cups.\n"


@pytest.mark.parametrize(
    "line",
    [
        "<p>Edit this page in the Precious editor.</p>",
        '<h2><a href="#next">next</a> Precious</h2>',
        "<p>Is this Precious?</p>",
        '<details><summary>Is the data safe?</summary><p>It is, see <a href="s">Precious</a>.</p></details>',
        '<div><h3>Is this feature free?</h3><a href="s">Precious</a></div>',
        '<div><h3>Is the cache useful?</h3><p>Yes, see <a href="s">Precious</a>.</p></div>',
        "<p>Last modified time is Precious for 30 days.</p>",
        '<h2>Locales</h2><ul><li><a href="Precious/de.html">de</a></li></ul>',
        '<ul class="breadcrumb-options"><li>Precious: the sign between steps</li></ul>',
        '<p>Next: <a href="m">run the Precious migration</a></p><p>Then restart.</p>',
    ],
)
def test_text_that_only_sounds_like_it_stays(line):
    [document] = converted([page("Cups", f"<main><h1>Cups</h1>{OWN}{line}</main>")])
    assert "Precious" in document.markdown


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("{name}", f"<h1>Purpose</h1>{OWN}<h1>Steps</h1>{OWN}"),
        ("{name}", f"<h1>Introduction</h1>{OWN}"),
        ("{name}", f'<p class="Title">{{name}}</p><h1>About {{after}}</h1>{OWN}'),
        ("Shed : {name}", f"<main><h1>Needs</h1>{OWN}</main>"),
        ("{name} :: Kitchen :: Shed", OWN),
        ("Shed Manual", f"<h1>{{name}}</h1>{OWN}"),
        ("Shed Manual", f"<h1>Shed Manual</h1><h2>{{name}}</h2>{OWN}"),
        ("Shed Manual", f"<div><h1>{{name}}</h1></div><main>{OWN}</main>"),
        (
            "Shed {after}s (1.2) - {name}",
            f"<div><h1>Shed {{after}}s</h1>Version 1.2</div><div><h2>{{name}}</h2>{OWN}</div>",
        ),
        ("{name}", f"<div><h1>Shed</h1></div><div><h4>{{name}}</h4>{OWN}</div>"),
        ("Untitled", f"<h2>{{name}}</h2>{OWN}"),
        ("", f"<h1>NAME</h1><p>{{name}}</p><h1>SYNOPSIS</h1>{OWN}"),
        ("{name} - Shed", f"<h1>Shed</h1><h2>{{name}}</h2>{OWN}"),
        ("About {after}", f'<h1>{{name}}<a class="headerlink" href="#t">¶</a></h1>{OWN}<h2>About {{after}}</h2>{OWN}'),
    ],
)
def test_a_pages_title_is_its_own(title, body):
    assert [it.title for it in site(body, title)] == NAMES


def test_a_title_that_the_file_is_named_after_outranks_another_heading():
    topic = replace(page("Cups", f"<h1>Before you begin</h1>{OWN}", "Washing up"), url=f"{SOURCE.url}Washing_up.htm")
    assert converted([topic])[0].title == "Washing up"


def test_links_in_the_text_stay_although_the_first_h1_comes_late():
    links = '<ul><li><a href="a">Precious</a></li><li><a href="b">Second</a></li></ul>'
    [document] = converted([page("Cups", f"<p>{'Rinse them well. ' * 20}</p>{links}<h1>Notes</h1>{OWN}")])
    assert (document.title, "Precious" in document.markdown) == ("Cups", True)


def test_a_menu_under_the_sites_name_is_no_content():
    links = "".join(f'<li><a href="{name}">The page about {name}</a></li>' for name in NAMES)
    body = f'<div id="navigation"><h1>Shed</h1><ul>{links}</ul></div><div><h2>{{name}}</h2>{OWN}</div>'
    assert site(body, "Shed Manual")[0].markdown == "## Cups\n\nRinse the Cups.\n"


def test_an_empty_main_does_not_hide_the_text_beside_it():
    [document] = converted([page("Cups", f"<main></main><div><h1>Cups</h1><p>{'Rinse them well. ' * 12}</p></div>")])
    assert document.markdown.startswith("# Cups\n\nRinse them well.")


def test_no_cell_of_a_data_table_is_furniture():
    table = '<table><tr><th>Item</th></tr><tr><td class="menu-cell"><a href="open">Precious</a></td></tr></table>'
    assert "Precious" in site(f"<h1>{{name}}</h1>{OWN}{table}")[0].markdown


def test_a_heading_whose_words_only_a_style_sheet_parts_takes_the_stated_title():
    body = f"<h3>Method</h3><h1><span>Shelf</span><span>{{name}}</span></h1>{OWN}"
    assert site(body, "Shelf.{name}")[0].title == "Shelf.Cups"


def test_a_footer_is_the_same_footer_whatever_its_date():
    pages = [
        page(name, f'<h1>{{name}}</h1>{OWN}<p class="f">Baked {day} May 2031</p>') for day, name in enumerate(NAMES)
    ]
    assert not any("Baked" in it.markdown for it in converted(pages))


def test_a_footer_with_a_heading_goes_if_it_stands_apart_from_the_text():
    footer = '<div class="b"><h4>About us</h4><p>We make kettles.</p><ul><li>Since long ago</li></ul></div>'
    assert site(f'<div class="a"><h1>{{name}}</h1>{OWN}</div>{footer}')[0].markdown == "# Cups\n\nRinse the Cups.\n"


PIECES = ["<h1>{name}</h1>", "<h1>Shed</h1>", "<h2>{name}</h2>", "<h1>NAME</h1>", "<div>", '<div class="f">', "</div>"]
PIECES += [OWN, "<p>Shed</p>", "Shed", "<!-- c -->", '<a href="{after}">{after}</a>', "<button>Los</button>"]
PIECES += ["<table><td>", "<pre>x</pre>", '<p class="title">{name}</p>', "<hr>", '<img alt="Next">', "<p>Contents</p>"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.sampled_from(["{name}", "Shed", "{name} | Shed"])
)
def test_a_page_that_the_template_does_not_touch_converts_the_same_with_it(body, title):
    documents = site(body + "<pre>{name}</pre>" + body, title)
    assert all(name in it.markdown for name, it in zip(NAMES, documents, strict=True))


def test_a_front_page_keeps_a_title_that_is_all_the_sites_name():
    pages = [page(name, OWN, "{name} | Shed: Tea") for name in NAMES[1:]]
    assert [it.title for it in converted([page("Cups", OWN, "Shed: Tea"), *pages])[:2]] == ["Shed: Tea", "Lids"]


def test_a_line_is_learnt_across_a_sites_layouts():
    layouts = ['<p class="a">Shed Works</p>', "<div><div><b>Shed Works</b></div></div>"]
    pages = [page(name, f"{layouts[at % 2]}<h1>{{name}}</h1>{OWN}") for at, name in enumerate(NAMES)]
    assert not any("Shed" in it.markdown for it in converted(pages))
