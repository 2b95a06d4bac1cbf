"""The reader of PDFs."""

import functools

from docspider.convert.pdf import convert_pdf
from docspider.readers.file import File
from docspider.records import Document

_convert = functools.lru_cache(maxsize=1)(convert_pdf)  # a crawl reads its start page three times


def read(file: File) -> Document:
    return _convert(file.body, url=file.url, section_words=file.section_words)
