"""What a rendered page shows only after a click, or only in a shadow root."""

import pytest
from converted import markdown
from test_network_browser import PROSE, app, crawl, shown  # noqa: F401 (`crawl` is a fixture)

TABS = """
function tabs(parent, names, fill) {
    const list = parent.appendChild(document.createElement('div')), panel = document.createElement('div');
    parent.append(panel);
    list.role = 'tablist', panel.role = 'tabpanel';
    for (const name of names) {
        const tab = list.appendChild(document.createElement('button'));
        tab.role = 'tab', tab.textContent = name;
        tab.onclick = () => {
            for (const other of list.children) other.ariaSelected = other === tab;
            panel.replaceChildren();
            fill(panel, name);
        };
    }
    list.firstChild.click();
}
const main = document.querySelector('main');
"""


@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        ("panel.textContent = name + '1'", "**a** a1 **b** b1"),
        (
            "{ panel.textContent = '…'; fetch(name + '.txt').then(async it => panel.textContent = await it.text()) }",
            "**a** a2 **b** b2",
        ),
        (
            "tabs(panel, ['x', 'y'], (inner, part) => inner.textContent = name + part)",
            "**a** **x** ax **y** ay **b** **x** bx **y** by",
        ),
    ],
)
def test_every_tab_is_opened(crawl, site, fill, expected):  # noqa: F811
    site["/a.txt"], site["/b.txt"] = "a2", "b2"
    site["/"] = app(f"{TABS} tabs(main, ['a', 'b'], (panel, name) => {fill});", f"<main><p>{PROSE}</p></main>")
    assert " ".join(markdown(shown(crawl.get(site.url("/")))).split()) == f"{PROSE} {expected}"


def test_a_closed_shadow_root_is_read(crawl, site):  # noqa: F811
    site["/"] = app(f"document.querySelector('main').attachShadow({{mode: 'closed'}}).innerHTML = '<p>{PROSE}</p>'")
    assert markdown(shown(crawl.get(site.url("/")))) == PROSE
