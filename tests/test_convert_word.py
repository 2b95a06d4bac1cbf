"""What the Word reader makes of styles and of plain formatting."""

import pytest
from printed import docx, paragraph

from docspider.convert.word import archive, convert_word
from docspider.errors import UnreadableError

PROSE = "The kettle heats the water until the sensor in its lid reports that it has begun to boil."
MONO = '<w:rFonts w:ascii="Consolas"/>'


def converted(*blocks, **options):
    return convert_word(docx(*blocks, **options), url="https://docs.example/kettle.docx")


def test_styles_give_headings_code_and_notes_whatever_they_are_called():
    styles = {"Title": "", "toc 1": "", "Note": "", "Kapitel": '<w:pPr><w:outlineLvl w:val="0"/></w:pPr>'}
    styles |= {"Heading 2": "", "Schirm": f"<w:rPr>{MONO}</w:rPr>", "Eingabe": '<w:basedOn w:val="Schirm"/>'}
    written = [("Kettle", "Title"), ("Care 2", "toc 1"), ("Care", "Kapitel"), (PROSE, ""), ("Descale", "Heading 2")]
    written += [("if cold:", "Eingabe"), ("", "Eingabe"), ("    heat()", "Eingabe"), ("It burns.", "Note")]
    document = converted(*(paragraph(*it) for it in written), styles=styles)
    code = "```\nif cold:\n\n    heat()\n```"
    assert document.markdown == f"# Kettle\n\n## Care\n\n{PROSE}\n\n### Descale\n\n{code}\n\n> It burns.\n"
    assert (document.sections[-1].anchor, document.sections[-1].headings) == ("descale", ("Kettle", "Care", "Descale"))


def test_without_styles_the_type_shows_headings_and_code():
    written = [("Kettle", '<w:sz w:val="48"/>'), ("Care", '<w:sz w:val="32"/>'), (PROSE, ""), ("Descale", "<w:b/>")]
    written += [("Never do this.", "<w:b/>"), ("heat()", MONO)]
    document = converted(*(paragraph(words, look=look) for words, look in written))
    assert (
        document.markdown
        == f"# Kettle\n\n## Care\n\n{PROSE}\n\n### Descale\n\n**Never do this.**\n\n```\nheat()\n```\n"
    )


def test_a_table_has_its_first_row_as_head_and_keeps_code_in_its_cells():
    rows = [(paragraph("Key"), paragraph("Meaning")), (paragraph("heat", look=MONO), paragraph(PROSE))]
    table = "".join(f"<w:tr><w:tc>{key}</w:tc><w:tc>{value}</w:tc></w:tr>" for key, value in rows)
    assert f"| Key | Meaning |\n| --- | --- |\n| `heat` | {PROSE} |" in converted(f"<w:tbl>{table}</w:tbl>").markdown


def test_a_picture_leaves_its_description_and_none_of_its_bytes():
    schemas = "http://schemas.openxmlformats.org"
    picture = f"""<w:p xmlns:wp="{schemas}/drawingml/2006/wordprocessingDrawing" xmlns:a="{schemas}/drawingml/2006/main"
        xmlns:pic="{schemas}/drawingml/2006/picture" xmlns:r="{schemas}/officeDocument/2006/relationships">
        <w:r><w:drawing><wp:inline><wp:docPr descr="The open lid"/><a:graphic><a:graphicData><pic:pic><pic:blipFill>
        <a:blip r:embed="p"/></pic:blipFill></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>
        </w:p>"""
    link = f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="p" Type="image" '
    parts = {"word/_rels/document.xml.rels": link + 'Target="a.png"/></Relationships>', "word/a.png": b"\x89PNG" * 99}
    assert converted(picture, parts=parts).markdown == "# kettle.docx\n\n(Picture: The open lid)\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (docx(paragraph("a" * 6000)), "unpacks to over"),
        (docx("<w:p/>" * 200), "unpacks to over"),
        (docx(parts={"word/document.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "damaged"),
        (docx("<w:p>"), "damaged"),
        (docx(paragraph(PROSE))[:-30], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "encrypted"),
        (docx(), "no text"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(body, cause, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST", 5000)
    monkeypatch.setattr(archive, "MOST_TAGS", 100)
    with pytest.raises(UnreadableError, match=cause):
        convert_word(body, url="https://docs.example/a.docx")
