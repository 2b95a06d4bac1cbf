"""pymupdf4llm turns an even sample of a PDF's pages into Markdown, without OCR. It runs in its own environment.

It prints the pages and their CPU seconds. Its start-up and its first page are not counted.
"""

import sys
import time

import pymupdf
import pymupdf4llm

document = pymupdf.open(sys.argv[1])
pages = list(range(len(document)))[:: max(len(document) // int(sys.argv[2]), 1)]
pymupdf4llm.to_markdown(document, pages=[0], use_ocr=False)
began = time.process_time()
pymupdf4llm.to_markdown(document, pages=pages, use_ocr=False)
print(len(pages), time.process_time() - began)
