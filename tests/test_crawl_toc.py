from docspider import urls
from docspider.crawling import toc
from docspider.records import MenuEntry

SITE = "https://x.example/"


def merged(menus, unlisted=""):
    """Menus are words, with a dot for each level; a word in capitals is a label. The first menu is the start page's."""

    def entry(word):
        name = word.lstrip(".")
        return MenuEntry("" if name.isupper() else SITE + name, name, len(word) - len(name))

    by_key = {urls.page_key(SITE + name): [entry(word) for word in words.split()] for name, words in menus.items()}
    names = {*menus, *unlisted.split(), *(e.title for menu in by_key.values() for e in menu if e.url)} - {"dead"}
    pages = {urls.page_key(SITE + name): MenuEntry(SITE + name, name, 0) for name in names}
    found = toc.merge(next(iter(by_key)), lambda key: by_key.pop(key, []), pages, lambda key: key)
    return " ".join("." * item.level + item.title for item in found)


def test_menus_that_open_only_their_own_branch_make_one_tree():
    menus = {"a": "a .a1 b c", "b": "a b .b1 .b2 c", "b2": "a b .b1 .b2 ..b21 c"}
    assert merged(menus) == "a .a1 b .b1 .b2 ..b21 c"


def test_a_table_of_contents_in_a_page_lists_its_children():
    assert merged({"home": "z a", "z": "z2 z1", "z2": "deep"}) == "home z .z2 ..deep .z1 a"


def test_labels_stay_only_above_stored_pages_and_unlisted_pages_come_last():
    assert merged({"a": "GUIDE .a .dead EMPTY .dead API .b"}, unlisted="y x") == "GUIDE .a API .b x y"


def test_a_new_entry_follows_its_neighbour():
    assert merged({"a": "a c", "c": "a b c"}) == "a b c"


def test_the_tree_is_the_same_from_whichever_page_the_crawl_starts():
    assert merged({"z2": "deep", "z": "z2 z1", "home": "z a"}) == "home z .z2 ..deep .z1 a"
    assert merged({"z2": "z2 .deep", "z": "z .z2 .z1", "home": "home .z .a"}) == "home z .z2 ..deep .z1 a"


def test_pages_that_list_each_other_make_no_loop():
    assert merged({"a": "b", "b": "c", "c": "a"}) == "a b .c"
