"""What a font's name says about it."""

import re

_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|^(cm|sf|ec)(ss)?bx|^cmb\d|-bd", re.IGNORECASE)
_MONO = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|(?<!uni)code|^(cm|sf|ec|tx)(sl|i)?tt", re.IGNORECASE
)


def is_bold(font: str) -> bool:
    return bool(_BOLD.search(font))


def is_monospaced(font: str) -> bool:
    return bool(_MONO.search(font))


def is_pictures(font: str) -> bool:
    return bool(re.search(r"wingding|webding|dingbat", font, re.IGNORECASE))
