"""One table of contents from the menus of many pages, each of which may show only its own branch."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from docspider import urls
from docspider.records import MenuEntry

DEEPEST = 12  # a chain of menus can nest without end

Keyed = list[tuple[str, MenuEntry]]  # each entry after its page's key, which is empty for a label


@dataclass(eq=False)
class _Node:
    """A page or a group's label in the tree."""

    key: str = ""
    title: str = ""
    parent: "_Node | None" = None
    children: list["_Node"] = field(default_factory=list)

    def holds(self, other: "_Node | None") -> bool:
        while other and other is not self:
            other = other.parent
        return other is self

    def size(self) -> int:
        nodes = [self]
        for node in nodes:
            nodes += node.children
        return len(nodes)


def merge(
    start: str,
    menu_of: Callable[[str], Sequence[MenuEntry]],
    pages: Mapping[str, MenuEntry],
    alias: Callable[[str], str],
    hubs: Iterable[str] = (),
) -> list[MenuEntry]:
    """The stored `pages`, in their menus' order and nesting; those in no menu come last.

    Pages are named by key. `menu_of` gives a page's menu, or nothing if it gave the same one before, and `alias` gives
    the page that a key redirects to. `hubs` are not stored, but have menus too, as a menu frame does.
    """
    tree, navbars = _Tree(), []
    unread, others, read = deque([start]), deque([*sorted(hubs), *sorted(pages)]), set()
    while unread or others:
        if (owner := (unread or others).popleft()) in read:
            continue
        read.add(owner)
        menu = [(alias(urls.page_key(entry.url)) if entry.url else "", entry) for entry in menu_of(owner)]
        tree.add_sidebar(owner, [(key, entry) for key, entry in menu if entry.region == "sidebar"])
        navbars.append([(key, entry) for key, entry in menu if entry.region == "navbar"])
        unread.extend(key for key, entry in sorted(menu, key=lambda pair: pair[1].region == "navbar") if key in pages)
    tree.attach_loose()
    for navbar in navbars:  # last, since a header often points into the middle of a sidebar
        tree.graft(navbar, tree.root)
    first = [pages[start]] if start in pages and start not in tree.nodes else []
    rest = [pages[key] for key in sorted(pages) if key not in tree.nodes and key != start]
    return [*first, *tree.entries(pages), *rest]


class _Tree:
    """The table of contents while menus are merged into it."""

    def __init__(self) -> None:
        self.root = _Node()
        self.nodes: dict[str, _Node] = {}

    def add_sidebar(self, owner: str, menu: Keyed) -> None:
        """A menu that shows its own page among others lists that page's peers. Any other lists its children."""
        if [key for key, entry in menu if not entry.level] == [owner]:
            menu = [(key, entry) for key, entry in menu if entry.level]
        if any(key == owner for key, _ in menu):
            peers = (self.nodes[key].parent for key, entry in menu if not entry.level and key in self.nodes)
            self.graft(menu, next(filter(None, peers), self.root))
        elif menu:
            self.graft(menu, self.nodes.setdefault(owner, _Node(owner)))  # loose until some menu lists it

    def graft(self, menu: Keyed, home: _Node) -> None:
        """Add what is new in a menu, each entry after the one that it follows there."""
        path: list[tuple[int, _Node]] = []
        for key, entry in menu:
            before = None
            while path and path[-1][0] >= entry.level:
                before = path.pop()[1]
            parent = path[-1][1] if path else home
            if key:
                node = self.nodes.setdefault(key, _Node(key))
            else:
                node = next(
                    (child for child in parent.children if not child.key and child.title == entry.title), _Node()
                )
            if node.parent is None and not node.holds(parent):
                node.parent, node.title, siblings = parent, entry.title, parent.children
                follows = before and before.parent is parent and siblings[-1] is not before
                siblings.insert(siblings.index(before) + 1 if before and follows else len(siblings), node)
            path.append((entry.level, node))

    def attach_loose(self) -> None:
        """The page that lists the most is the contents page: what it lists stands beside it, not under it."""
        loose = sorted((node for node in self.nodes.values() if node.parent is None), key=_Node.size, reverse=True)
        if loose and loose[0].size() > self.root.size():
            contents = loose.pop(0)
            self.root.children[:0], contents.children = [contents, *contents.children], []
        self.root.children += loose
        for node in self.root.children:
            node.parent = self.root

    def entries(self, pages: Mapping[str, MenuEntry]) -> Iterator[MenuEntry]:
        """Groups without a stored page are left out."""
        stack = [(child, 0) for child in reversed(self.root.children)]
        labels: list[MenuEntry] = []
        while stack:
            node, level = stack.pop()
            labels = [label for label in labels if label.level < level]
            if page := pages.get(node.key):
                yield from labels
                labels = []
                yield MenuEntry(page.url, node.title or page.title, level)
            elif node.title:
                labels.append(MenuEntry("", node.title, level))
            below = level + bool(page or node.title)
            stack.extend((child, min(below, DEEPEST)) for child in reversed(node.children))
