"""One table of contents from the menus of many pages, each of which may show only its own branch."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from docspider import urls
from docspider.records import MenuEntry


@dataclass(eq=False)
class _Node:
    key: str
    title: str
    parent: "_Node | None" = None
    children: list["_Node"] = field(default_factory=list)


def merge(
    start: str,
    menu_of: Callable[[str], Sequence[MenuEntry]],
    pages: Mapping[str, MenuEntry],
    alias: Callable[[str], str],
) -> list[MenuEntry]:
    """The stored `pages`, in their menus' order and nesting; those in no menu come last.

    Pages are named by key. `menu_of` gives a page's menu, or nothing if it gave the same one before, and `alias` gives
    the page that a key redirects to.
    """
    root = _Node("", "")
    nodes: dict[str, _Node] = {}
    unread = deque([start])
    for key in sorted(pages):  # each round reads all that the last page's menus lead to
        while unread:
            owner = unread.popleft()
            entries = [(alias(urls.page_key(entry.url)) if entry.url else "", entry) for entry in menu_of(owner)]
            unread.extend(_graft(entries, nodes.get(owner, root), owner, root, nodes))
        if key not in nodes:
            unread.append(key)
    listed = list(_flatten(root, pages, 0))
    first = [pages[start]] if start in pages and start not in nodes else []
    return first + listed + [pages[key] for key in sorted(pages) if key not in nodes and key != start]


def _graft(
    entries: list[tuple[str, MenuEntry]], home: _Node, owner: str, root: _Node, nodes: dict[str, _Node]
) -> Iterator[str]:
    """Add what is new in the menu of the page `owner`, whose node is `home`, and yield the new keys."""
    top = [nodes[key] for key, entry in entries if not entry.level and key in nodes and entry.region == "sidebar"]
    # A menu that shows its own page lists that page's peers. Any other lists its children.
    if any(key == owner and entry.region == "sidebar" for key, entry in entries):
        home = (
            top[0].parent if top else home.parent if any(key == owner and not e.level for key, e in entries) else root
        ) or root
    path: list[tuple[int, _Node]] = []
    for key, entry in entries:
        before = None
        while path and path[-1][0] >= entry.level:
            before = path.pop()[1]
        parent = path[-1][1] if path else root if entry.region == "navbar" else home
        node = nodes.get(key) or next((n for n in parent.children if not n.key and n.title == entry.title), None)
        if node is None or (key and key not in nodes):
            node = _Node(key, entry.title, parent)
            follows = before is not None and before.parent is parent and parent.children[-1] is not before
            parent.children.insert(
                parent.children.index(before) + 1 if before and follows else len(parent.children), node
            )
            if key:
                nodes[key] = node
                yield key
        path.append((entry.level, node))


def _flatten(node: _Node, pages: Mapping[str, MenuEntry], level: int) -> Iterator[MenuEntry]:
    """Groups without a stored page are left out. Depth is capped, since a chain of menus can nest without end."""
    stack = [(child, level) for child in reversed(node.children)]
    labels: list[MenuEntry] = []
    while stack:
        node, level = stack.pop()
        labels = [label for label in labels if label.level < level]
        if page := pages.get(node.key):
            yield from labels
            labels = []
            yield MenuEntry(page.url, node.title or page.title, level)
        else:
            labels.append(MenuEntry("", node.title, level))
        stack.extend((child, min(level + 1, 12)) for child in reversed(node.children))
