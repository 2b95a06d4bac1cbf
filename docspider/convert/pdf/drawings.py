"""The lines and dots that a page draws, which show its tables and bullets."""

import ctypes
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docspider.convert.pdf.model import Page, Rule

THIN = 2.5  # points; a thicker shape is no line
LARGEST_DOT = 7.0
MOST_SHAPES = 20_000  # on a page; more make a picture, not a table
MOST_SEGMENTS = 2_000  # of one shape
DEEPEST_FORM = 8

_Point = tuple[float, float]


def read_drawings(handle: Any, page: Page, turn: pdfium.PdfMatrix) -> None:
    """Add the page's rules, dots and dashes. `turn` maps the file's coordinates to ours."""
    shapes = (raw.FPDFPage_GetObject(handle, n) for n in range(raw.FPDFPage_CountObjects(handle)))
    edges = [ctypes.c_float() for _ in range(4)]
    for _, (path, matrix) in zip(range(MOST_SHAPES), _paths(shapes, turn, 0), strict=False):
        raw.FPDFPageObj_GetBounds(path, *edges)
        left, top, right, bottom = (edge.value for edge in edges)
        box = _around([matrix.on_point(left, top), matrix.on_point(right, bottom)])
        short, long = sorted((box.right - box.left, box.bottom - box.top))
        if long <= LARGEST_DOT:
            if short > max(THIN, 0.8 * long):
                page.dots.append(box)
            elif box.right - box.left > 2 * (box.bottom - box.top):
                page.dashes.append(box)
        elif short <= THIN:
            page.rules.append(box)
        else:
            page.rules += filter(_is_line, _parts(path, _matrix(path).multiply(matrix)))


def _paths(shapes: Iterator[Any], matrix: pdfium.PdfMatrix, depth: int) -> Iterator[tuple[Any, pdfium.PdfMatrix]]:
    for shape in shapes:
        kind = raw.FPDFPageObj_GetType(shape)
        if kind == raw.FPDF_PAGEOBJ_PATH:
            yield shape, matrix
        elif kind == raw.FPDF_PAGEOBJ_FORM and depth < DEEPEST_FORM:
            inner = (raw.FPDFFormObj_GetObject(shape, n) for n in range(raw.FPDFFormObj_CountObjects(shape)))
            yield from _paths(inner, _matrix(shape).multiply(matrix), depth + 1)


def _parts(path: Any, matrix: pdfium.PdfMatrix) -> list[Rule]:
    """The boxes around a path's straight strokes, or around its filled shapes."""
    if (count := raw.FPDFPath_CountSegments(path)) > MOST_SEGMENTS:
        return []
    fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, fill, stroke)
    outlines: list[list[_Point]] = []
    for number in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, number)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not outlines or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            outlines.append([])
        outlines[-1].append(matrix.on_point(x.value, y.value))
    if stroke.value:
        return [_around(list(ends)) for points in outlines for ends in pairwise(points)]
    return [_around(points) for points in outlines if len(points) > 3]


def _matrix(shape: Any) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(shape, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _around(points: list[_Point]) -> Rule:
    xs, ys = zip(*points, strict=True)
    return Rule(min(xs), min(ys), max(xs), max(ys))


def _is_line(box: Rule) -> bool:
    short, long = sorted((box.right - box.left, box.bottom - box.top))
    return short <= THIN and long > LARGEST_DOT
