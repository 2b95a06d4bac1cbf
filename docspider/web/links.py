"""The addresses of the web page's views, and the links that may leave it."""

from urllib.parse import quote, urlencode

from docspider import urls


def view(path: str, /, **parameters: object) -> str:
    """The address of a view. Empty parameters are left out."""
    query = urlencode({name: value for name, value in parameters.items() if value}, safe=":/")
    return f"{path}?{query}" if query else path


def reading(source: str, version: str, url: str) -> str:
    """The address at which a stored page, or a place on it, is read."""
    address, anchor = urls.split_anchor(url)
    return view("/read", source=source, version=version, url=address) + (f"#{quote(anchor)}" if anchor else "")


def outside(url: str) -> str:
    """A site's address if it is safe as a link's target, which `javascript:` is not; else empty."""
    return url if url.lower().startswith(("http://", "https://", "mailto:")) else ""
