"""A PDF to a document. Importing this loads PDFium.

A PDF holds only letters at places, so the structure is inferred: `file` and `words` read the pages, `grids` takes the
ruled tables, `furniture` drops the margins and the contents, `lines` finds the columns, `headings` and `tables` mark
what they can, `paragraphs` joins the rest, and `writing` makes Markdown of it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from docspider.convert.pdf import file, furniture, lines
from docspider.convert.pdf.grids import take_grids
from docspider.convert.pdf.headings import LARGER, mark_headings
from docspider.convert.pdf.inline import Joiner
from docspider.convert.pdf.model import Block, Bookmark, Line, Page, Table, usual_size
from docspider.convert.pdf.paragraphs import mark_footnotes, paragraphs_of
from docspider.convert.pdf.tables import with_tables
from docspider.convert.pdf.words import WordReader
from docspider.convert.pdf.writing import Writer
from docspider.convert.text import name_in
from docspider.errors import UnreadableError
from docspider.records import Document

_NO_TITLE = re.compile(r"|untitled.*|microsoft \w+ - .*|.*\.(docx?|odt|pdf|dvi|tex|html?|fm|indd|ps)|\S*[\W_]\S*", re.I)


def convert_pdf(body: bytes, *, url: str, section_words: int = 800) -> Document:
    """Raises UnreadableError with the cause if no text can be had. Pages that cannot be read are named in it."""
    reader = WordReader()
    with file.opened(body) as document:
        pages = list(file.read_pages(document, reader))
        bookmarks, title = list(file.read_bookmarks(document)), file.read_title(document)
    reader.settle_fonts()
    if not any(page.words and not page.problem for page in pages):
        problems = Counter(page.problem for page in pages if page.problem)
        raise UnreadableError(f"PDF that {max(problems, key=problems.__getitem__, default=file.BLANK)}")
    blocks = _laid_out(pages, bookmarks)
    writer = Writer(_title(title, blocks) or name_in(url), Joiner(_all_lines(blocks)), section_words)
    return writer.write(paragraphs_of(blocks), _notes(pages))


def _laid_out(pages: Sequence[Page], bookmarks: Sequence[Bookmark]) -> list[Block]:
    """The document's lines and tables, in reading order."""
    by_page: list[list[Block]] = []
    for page in pages:
        if page.dashes:
            page.words = lines.with_underscores(page)
        tables = take_grids(page)
        pieces = lines.pieces_of(page.words, page.number)
        by_page.append([*pieces, *lines.drawn_bullets(page.dots, pieces), *tables])
    body_size = usual_size(_all_lines([block for blocks in by_page for block in blocks]))
    by_page = furniture.without_margins(by_page, body_size)
    edges = [_text_edges(by_page[side::2]) for side in (0, 1)] if len(pages) > 5 else [_text_edges(by_page)] * 2
    for number, blocks in enumerate(by_page):
        columns = lines.in_reading_order(blocks, edges[number % 2])
        for column in columns:
            mark_footnotes(column, body_size)
        blocks[:] = [block for column in columns for block in column]
    furniture.drop_contents(by_page)
    mark_headings(by_page, bookmarks, body_size)
    return [block for page, blocks in zip(pages, by_page, strict=True) for block in with_tables(blocks, page.rules)]


def _text_edges(pages: Sequence[Sequence[Block]]) -> tuple[float, float]:
    """Where the text usually begins and ends. A book's left and right pages differ in that."""
    lefts = sorted(min(block.left for block in blocks) for blocks in pages if blocks) or [0]
    rights = sorted(max(block.right for block in blocks) for blocks in pages if blocks) or [0]
    return lefts[len(lefts) // 4], rights[len(rights) // 2]


def _all_lines(blocks: Sequence[Block]) -> Iterator[Line]:
    for block in blocks:
        if isinstance(block, Table):
            yield from (line for row in block.rows for cell in row for line in cell)
        else:
            yield block


def _title(stated: str, blocks: Sequence[Block]) -> str:
    """The title that the file states, unless that is a file's name or the like. Else a cover's largest text."""
    if not _NO_TITLE.fullmatch(stated):
        return stated.strip("|-– ")
    all_lines = [block for block in blocks if isinstance(block, Line)]
    cover = [line for line in all_lines if line.page == all_lines[0].page]
    size = max((line.size for line in cover), default=0)
    if size < LARGER * usual_size(all_lines) or any(line.size == size for line in all_lines[len(cover) :]):
        return ""
    largest = next(list(run) for is_largest, run in groupby(cover, lambda line: line.size == size) if is_largest)
    return " ".join(line.text for line in largest[:3])[:200]


def _notes(pages: Sequence[Page]) -> Iterator[str]:
    """A sentence for each reason why some pages could not be read."""
    unread: dict[str, list[int]] = defaultdict(list)
    for page in pages:
        if page.problem:
            unread[page.problem].append(page.number)
    for problem, numbers in unread.items():
        runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0])]
        listed = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
        yield f"Not read: page{'s' * (len(numbers) > 1)} {listed}. That part of the PDF {problem}."
