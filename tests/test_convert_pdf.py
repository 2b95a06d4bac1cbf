"""What the PDF reader makes of letters at places."""

import contextlib
import random

import pytest
from printed import PICTURE, encrypted_pdf, lines, pdf, rule, text

from docspider.convert.pdf import convert_pdf
from docspider.errors import UnreadableError

FULL = "The kettle heats the water until the sensor in its lid reports that the water has begun to"
TOPICS = ("Boiling", "Pouring", "Descaling", "Drying")


def converted(*pages, **options):
    return convert_pdf(pdf(*pages, **options), url="https://docs.example/kettle.pdf")


def blocks(*pages, **options):
    return converted(*pages, **options).markdown.strip().split("\n\n")[1:]


def test_bookmarks_name_headings_and_each_section_cites_its_page():
    pages = [text(f"{n} {it}", 100) + text(f"All about {it.lower()}.", 130) for n, it in enumerate(TOPICS, 1)]
    document = converted(*pages, bookmarks=[(topic, n) for n, topic in enumerate(TOPICS, 1)])
    assert [(it.anchor, it.headings, it.text) for it in document.sections] == [
        (f"page={n}", ("Kettle", f"{n} {it}"), f"All about {it.lower()}.") for n, it in enumerate(TOPICS, 1)
    ]


def test_a_bookmark_may_name_only_the_first_part_of_its_line():
    page = text("heat", 100) + text("Heat the water", 100, x=200) + text(FULL, 130)
    assert blocks(page, bookmarks=[("heat", 1)]) == ["## heat Heat the water", FULL]


def test_without_bookmarks_the_type_shows_headings_but_not_the_label_of_a_note():
    page = text("Care", 100, size=16) + text(FULL, 130) + text("Descaling", 160, font="bold") + text("Use acid.", 180)
    page += text("WARNING", 210, font="bold") + text("It burns.", 230) + text("Storage", 270, size=16)
    headings = [it for it in blocks(page) if it.startswith("#")]
    assert headings == ["## Care", "### Descaling", "## Storage"]


def test_a_paragraph_goes_on_across_pages_past_its_footnote_and_broken_words_are_whole():
    first = lines(
        f"{FULL}\nboil. A thermostat with a built-in fuse guards it, and in case of a fault the same thermo-", 100
    )
    first += text("1 Or nearly so.", 700, size=8)
    second = lines(
        "stat cuts the power to the heating element in the base, with the help of the other built-\nin fuse.", 100
    )
    paragraph, note = blocks(first, second)
    assert "begun to boil." in paragraph
    assert "the same thermostat cuts" in paragraph
    assert paragraph.endswith("other built-in fuse.")
    assert note == "1 Or nearly so."


@pytest.mark.parametrize("row_by_row", [False, True])
def test_columns_are_read_one_after_the_other_in_whatever_order_they_are_drawn(row_by_row):
    said = [f"line {number:02} says that the kettle heats all of the water" for number in range(16)]
    drawn = [text(line, 140 + 12 * (n % 8), x=72 + 240 * (n // 8)) for n, line in enumerate(said)]
    order = sorted(range(16), key=lambda n: n % 8) if row_by_row else range(16)
    assert blocks("".join(drawn[n] for n in order)) == [" ".join(said)]


def test_code_keeps_its_indents_and_blank_lines_and_inline_code_is_marked():
    page = text(f"{FULL} boil.", 100) + text("Call", 130) + text("heat(*all)", 130, x=92, font="mono")
    page += text("if cold:", 160, font="mono") + text("heat()", 172, x=96, font="mono")
    page += text("x = 1     # one", 196, font="mono")
    assert "Call `heat(*all)`\n\n```\nif cold:\n    heat()\n\nx = 1     # one\n```" in converted(page).markdown


@pytest.mark.parametrize("bullet", [text("•", 112, x=90), text("l", 112, x=90, font="pictures"), "91 681 4 4 re f\n"])
def test_lists_nest_with_any_kind_of_bullet(bullet):
    page = text("1. Fill it.", 100) + bullet + text("Use soft water.", 112, x=102) + text("2. Wait.", 124)
    assert converted(page + text(FULL, 160)).markdown.count("1. Fill it.\n   - Use soft water.\n2. Wait.") == 1


def test_an_underscore_that_is_drawn_as_a_line_is_text():
    assert blocks(text("max", 100) + rule(91.5, 100, 94.5, 100) + text("heat is set.", 100, x=95)) == [
        "max_heat is set."
    ]


ACROSS = "".join(rule(70, y, 400, y) for y in (88, 104, 132, 148))
DOWN = "".join(rule(x, 88, x, 148) for x in (70, 195, 400))


@pytest.mark.parametrize("rules", ["", ACROSS, ACROSS + DOWN])
def test_a_table_keeps_wrapped_cells_with_or_without_rules(rules):
    rows = ((100, "Key", "Meaning"), (116, "heat", "How hot the\nwater gets"), (144, "beep", "On | off"))
    page = "".join(text(key, y) + lines(meaning, y, x=200) for y, key, meaning in rows)
    table = "| Key | Meaning |\n| --- | --- |\n| heat | How hot the water gets |\n| beep | On \\| off |"
    assert blocks(page + rules + text(FULL, 200)) == [table, FULL]


def test_running_headers_page_numbers_and_the_contents_go_but_figures_behind_leaders_stay():
    contents = text("Contents", 100, size=16) + lines(
        "\n".join(f"{it} ...... {n}" for n, it in enumerate(TOPICS, 2)), 130
    )
    pages = [contents, *(text(it, 100, size=16) + text(f"All about {it.lower()}.", 130) for it in TOPICS)]
    pages[-1] += text("Watts ...... 2", 160) + text("Cups ...... 1", 180)
    margins = (text("Kettle manual, release 2", 40) + text(f"Page {n} of 5", 760) for n in range(1, 6))
    assert blocks(*map(str.__add__, pages, margins)) == [
        *(line for it in TOPICS for line in (f"## {it}", f"All about {it.lower()}.")),
        *("Watts ...... 2", "Cups ...... 1"),
    ]


def test_a_heading_that_often_opens_a_page_is_no_running_header():
    usage = [text("Usage", 103, font="bold") + text(f"Call {it}.", 130 + n) for n, it in enumerate(TOPICS)]
    others = [text(f"{it} is slow.", 100) + text(f"{it} is safe.", 112) for it in TOPICS]
    assert blocks(*usage, *others).count("## Usage") == len(usage)


def test_text_that_runs_up_the_page_is_read_and_a_watermark_is_not():
    page = "q 0 1 -1 0 792 0 cm\n" + lines(f"{FULL}\nboil.", 400) + "Q q 0.7 0.7 -0.7 0.7 400 0 cm\n"
    assert blocks(page + text("DRAFT", 500, size=60) + "Q") == [f"{FULL} boil."]


def test_no_page_is_cut_off_and_pages_without_text_are_named():
    document = converted(text("First.", 100), PICTURE, PICTURE, *[""] * 1200, text("The end.", 300))
    assert "Not read: pages 2–3. That part of the PDF is scanned" in document.markdown
    assert document.markdown.endswith("The end.\n")
    assert "page=1204" in document.sections[-1].other_anchors


@pytest.mark.parametrize(
    ("body", "cause"),
    [(pdf(PICTURE), "scanned"), (encrypted_pdf(), "encrypted"), (pdf("")[:60], "damaged"), (pdf(""), "no text")],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(body, cause):
    with pytest.raises(UnreadableError, match=cause):
        convert_pdf(body, url="https://docs.example/a.pdf")


@pytest.mark.parametrize("seed", range(30))
def test_any_layout_keeps_each_word_once_and_any_damage_has_a_cause(seed):
    chance, page, words = random.Random(seed), "", []
    for y in range(100, 700, 14):
        for x in chance.sample(range(72, 500, 90), chance.randint(0, 3)):
            words.append(f"w{len(words)}x")
            marker, font = chance.choice(["", "", "• ", "1. ", "# "]), chance.choice(["plain", "bold", "mono"])
            page += text(marker + words[-1], y, x=x, size=chance.choice([8, 10, 10, 13]), font=font)
    for _ in range(chance.randint(0, 8)):
        page += rule(70, y := chance.randrange(90, 700), 540, y) + rule(x := chance.randrange(70, 540, 90), 90, x, 700)
    document = converted(page)
    assert [word for word in words if document.markdown.count(word) != 1] == []
    assert {section.anchor for section in document.sections} == {"page=1"}
    damaged = bytearray(pdf(page))
    for _ in range(40):
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
    with contextlib.suppress(UnreadableError):
        convert_pdf(bytes(damaged), url="https://docs.example/a.pdf").markdown.encode()
