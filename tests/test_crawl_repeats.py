"""Pages that only repeat others are found by their text."""

from collections import namedtuple

from docspider.crawling.repeats import find_compilations, find_twins

Row = namedtuple("Row", "key title size text")
TOPICS = ("boiling", "pouring", "descaling", "drying")


def row(key, title, text):
    return Row(key, title, len(text), text)


def topic(name, key="{}", extra=""):
    return row(
        key.format(name), name, f"# {name}\n\nThis sentence says all that there is to say about {name}. {extra}\n"
    )


def keys(found):
    return {page.key for page in found}


def text_of(page):
    return page.text


def test_a_second_rendering_of_every_page_goes_unless_the_menu_lists_it():
    plain, marked = [topic(name) for name in TOPICS], [topic(name, "{}_print") for name in TOPICS]
    assert keys(find_twins([*plain, *marked], text_of, {"boiling"})) == keys(marked)
    assert keys(find_twins([*plain, *marked], text_of, {"boiling_print"})) == keys(plain)
    assert not find_twins([*plain, *marked], text_of, keys(plain) | keys(marked))


def test_namesakes_with_words_of_their_own_stay():
    others = [topic(name, "gas/{}", "A gas kettle needs a flame.") for name in TOPICS]
    assert not find_twins([*map(topic, TOPICS), *others], text_of, {"boiling"})


def test_a_whole_manual_on_one_page_goes_but_a_listed_guide_or_a_subclass_stays():
    parts = [topic(name) for name in TOPICS]
    more = [topic(name) for name in ("lids", "cups", "trays")]
    whole = row("all", "All", "".join(part.text for part in parts))
    subclass = row("all", "All", whole.text.replace("# ", ""))
    assert keys(find_compilations([*parts, whole], text_of, {"all"})) == {"all"}
    assert keys(find_compilations([*parts, *more, whole], text_of, set())) == {"all"}
    assert not find_compilations([*parts, *more, whole], text_of, {"all"})
    assert not find_compilations([*parts, subclass], text_of, set())


def test_namesakes_with_other_code_or_numbers_or_in_one_menu_stay():
    def twins(ours, theirs, *menu_of):
        pages = [topic(name, key, extra) for name in TOPICS for key, extra in (("{}", ours), ("{}-win", theirs))]
        return find_twins(pages, text_of, set(), *menu_of)

    assert twins("`ls /a`", "`ls /a`")
    assert not twins("`ls /a`", "`ls -a`")
    assert not twins("Port 80.", "Port 443.")
    assert not twins("", "", lambda page: {page.key, page.key.removesuffix("-win")})


def test_a_checklist_that_includes_topics_stays_for_its_own_command():
    pages = [topic(name) for name in (*TOPICS, "lids", "cups", "trays")]
    checklist = row("list", "List", "".join(page.text for page in pages[:3]) + "```\nkettle migrate\n```\n")
    assert not find_compilations([*pages, checklist], text_of, set())
