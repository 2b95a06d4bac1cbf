"""Small PDFs and Word files, written by hand."""

import io
import zipfile
from xml.sax.saxutils import escape

FONTS = {"plain": "Helvetica", "bold": "Helvetica-Bold", "mono": "Courier", "pictures": "ZapfDingbats"}
PICTURE = "q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def text(words, y, x=72, size=10, font="plain"):
    """One line, `y` points from the top of the page."""
    return f"BT /{font} {size} Tf {x} {792 - y} Td <{words.encode('cp1252').hex()}> Tj ET\n"


def lines(block, y, **style):
    return "".join(text(line, y + 12 * number, **style) for number, line in enumerate(block.split("\n")))


def rule(left, top, right, bottom):
    return f"0.4 w {left} {792 - top} m {right} {792 - bottom} l S\n"


def pdf(*pages, bookmarks=(), title="Kettle", trailer=""):
    """`bookmarks` are titles with page numbers."""
    fonts = "".join(
        f"/{key} << /Subtype /Type1 /BaseFont /{name} {'/Encoding /WinAnsiEncoding' * (key != 'pictures')}"
        " /Type /Font >>"
        for key, name in FONTS.items()
    )
    first_mark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 3 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792]"
        f" /Resources << /Font << {fonts} >> >> >>",
        f"<< /First {first_mark} 0 R >>" if bookmarks else "<< >>",
        f"<< /Title ({title}) >>",
    ]
    for content in pages:
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    for number, (name, page) in enumerate(bookmarks, 1):
        following = f"/Next {first_mark + number} 0 R" if number < len(bookmarks) else ""
        objects.append(f"<< /Title ({name}) /Parent 3 0 R /Dest [{3 + 2 * page} 0 R /Fit] {following} >>")
    body, places = "%PDF-1.4\n", ""
    for number, content in enumerate(objects, 1):
        places += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R /Info 4 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n0000000000 65535 f \n{places}{end}".encode()


def encrypted_pdf():
    keys = f"/O <{'11' * 32}> /U <{'22' * 32}>"
    return pdf(text("Secret", 100), trailer=f"/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 {keys} >>")


def paragraph(words, style="", look=""):
    """`look` is the XML of the run's properties."""
    named = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f'<w:p>{named}<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{escape(words)}</w:t></w:r></w:p>'


def docx(*blocks, styles=(), parts=()):
    """`styles` gives each style's XML by its name."""
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    defined = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name}"><w:name w:val="{name}"/>{xml}</w:style>'
        for name, xml in dict(styles).items()
    )
    files = {
        "word/document.xml": f"<w:document {space}><w:body>{''.join(blocks)}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {space}>{defined}</w:styles>",
    }
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | dict(parts)).items():
            archive.writestr(name, content)
    return stream.getvalue()
