"""Material for MkDocs, and Zensical, which writes the same markup."""

from docspider.navigation.generators.mkdocs import MkDocsNavigation


class MaterialNavigation(MkDocsNavigation):
    """Names the parts of a page in the Material theme."""

    name = "mkdocs-material"
    signature = r"mkdocs-material|zensical"
    marker = "div.md-content[data-md-component]"
    content = ("article.md-content__inner", "div.md-content")
    furniture = "a.md-content__button, aside.md-source-file, form.md-feedback, nav.md-tags"
    sidebar = "nav.md-nav--primary > ul"
    navbar = "nav.md-tabs"
