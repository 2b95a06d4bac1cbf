"""The reader of Word files."""

from docspider.convert.word import convert_word
from docspider.readers.file import File
from docspider.records import Document


def read(file: File) -> Document:
    return convert_word(file.body, url=file.url, section_words=file.section_words)
