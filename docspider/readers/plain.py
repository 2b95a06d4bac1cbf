"""The readers whose converters also serve HTML pages."""

from docspider import convert
from docspider.readers.file import File
from docspider.readers.partials import with_partials
from docspider.records import Document


def markdown(file: File) -> Document:
    whole = with_partials(file, file.text, (file.place,))
    return convert.convert_markdown(whole, url=file.url, section_words=file.section_words)


def text(file: File) -> Document:
    return convert.convert_text(file.text, url=file.url, section_words=file.section_words)


def openapi(file: File) -> Document:
    return convert.convert_openapi(file.body, url=file.url, section_words=file.section_words, files=file)
