"""The generators that are known: the built-in ones, and those that other packages add by entry point."""

import functools
import logging
from importlib.metadata import entry_points

from docspider.errors import ConfigError, did_you_mean
from docspider.navigation.generator import Generator
from docspider.navigation.generators.antora import AntoraNavigation
from docspider.navigation.generators.asciidoctor import AsciidoctorNavigation
from docspider.navigation.generators.docbook import DocBookNavigation
from docspider.navigation.generators.docsify import DocsifyNavigation
from docspider.navigation.generators.docusaurus import DocusaurusNavigation
from docspider.navigation.generators.doxygen import DoxygenNavigation
from docspider.navigation.generators.flare import FlareNavigation
from docspider.navigation.generators.javadoc import JavadocNavigation
from docspider.navigation.generators.material import MaterialNavigation
from docspider.navigation.generators.mdbook import MdBookNavigation
from docspider.navigation.generators.mkdocs import MkDocsNavigation
from docspider.navigation.generators.oxygen import OxygenNavigation
from docspider.navigation.generators.robohelp import RoboHelpNavigation
from docspider.navigation.generators.rustdoc import RustdocNavigation
from docspider.navigation.generators.sphinx import SphinxNavigation
from docspider.navigation.generators.starlight import StarlightNavigation
from docspider.navigation.generators.swagger_ui import ApiViewerNavigation, SwaggerUINavigation
from docspider.navigation.generators.vitepress import VitePressNavigation
from docspider.navigation.model import GENERIC
from docspider.navigation.page import Page

ENTRY_POINTS = "docspider.generators"

# One that builds on another's markup stands before it: Antora's pages are Asciidoctor's too.
BUILT_IN: tuple[type[Generator], ...] = (
    AntoraNavigation,
    SphinxNavigation,
    MaterialNavigation,
    MkDocsNavigation,
    DocusaurusNavigation,
    VitePressNavigation,
    StarlightNavigation,
    MdBookNavigation,
    DocsifyNavigation,
    FlareNavigation,
    RoboHelpNavigation,
    OxygenNavigation,
    DocBookNavigation,
    JavadocNavigation,
    DoxygenNavigation,
    RustdocNavigation,
    SwaggerUINavigation,
    ApiViewerNavigation,
    AsciidoctorNavigation,
)

logger = logging.getLogger(__name__)


@functools.cache
def generators() -> dict[str, Generator]:
    """Every generator by name, in the order in which they are tried. Added ones come first."""
    known: dict[str, Generator] = {}
    classes: list[type[Generator]] = [*_added(), *BUILT_IN, Generator]
    for generator in classes:
        known.setdefault(generator.name, generator())
    return known


def named(name: str) -> Generator:
    known = generators()
    if name not in known:
        raise ConfigError(f"Unknown generator {name!r}.{did_you_mean(name, known)} Use auto, {', '.join(known)}.")
    return known[name]


def detect(page: Page) -> Generator:
    """The generator that signed the page, else the first that recognises its markup, else the generic one."""
    known = generators()
    signed = next((generator for generator in known.values() if generator.signed(page)), None)
    return signed or next((generator for generator in known.values() if generator.recognises(page)), known[GENERIC])


def _added() -> list[type[Generator]]:
    added = []
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        try:
            loaded = point.load()
        except (ImportError, AttributeError, SyntaxError) as error:
            logger.warning("The generator %r (%s) cannot be loaded: %s", point.name, point.value, error)
            continue
        if isinstance(loaded, type) and issubclass(loaded, Generator) and loaded.name != GENERIC:
            added.append(loaded)
        else:
            logger.warning("The generator %r (%s) is no subclass of Generator with a name", point.name, point.value)
    return added
