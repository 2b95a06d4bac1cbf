// Runs in each rendered page before its own scripts. visit.py calls window.__docspider.
(() => {
  if (window !== top) return;
  const MENU = "nav, aside, [role=navigation], [role=tree], [class*=sidebar i], [id*=sidebar i], [class*=sidenav i], " +
    "[class*=menu i], [id*=menu i], [class*=toc], [id*=toc], [id*=nav i]";
  const CONTENT = "main, article, [role=main]";
  const TOGGLE = "[aria-expanded=false]:not([aria-haspopup=dialog], [role=combobox], input), " +
    "details:not([open]) > summary, " +
    // Where nothing says what is closed: the handles of entries that have no children yet.
    "li:not(:has(li, [aria-expanded])) :is(button, a[href^='javascript:'], [class*=toggle i], [class*=expand i], " +
    "[class*=arrow i], [class*=caret i]), " +
    "li:is([class*=collapsed], [class*=closed]):not(:has(li, [aria-expanded])) > :first-child";
  const NOT_PROSE = "a, nav, aside, header, footer, button, script, style, noscript, template";
  const PANEL = "[role=tabpanel]";
  const MAX_CLICKS = 1000;

  // A site may build itself from a timer, so short ones count as work to wait for. Those that repeat do not.
  const timers = new Set();
  const { setTimeout: later, clearTimeout: cancel } = window;
  let generation = 0;
  window.setTimeout = (callback, delay, ...rest) => {
    if (typeof callback !== "function") return later(callback, delay, ...rest);
    const next = generation + 1;
    const timer = later(() => {
      timers.delete(timer);
      generation = next;
      try { callback.apply(window, rest); } finally { generation = 0; }
    }, delay);
    if (next <= 2 && !(delay > 1500)) timers.add(timer);
    return timer;
  };
  window.clearTimeout = (timer) => { timers.delete(timer); cancel(timer); };
  window.open = () => null;
  const { attachShadow } = Element.prototype; // a closed shadow root could not be copied
  Element.prototype.attachShadow = function (options) { return attachShadow.call(this, { ...options, mode: "open" }); };
  let requests = 0;
  for (const [owner, name] of [[window, "fetch"], [XMLHttpRequest.prototype, "send"]]) {
    const send = owner[name];
    owner[name] = function (...rest) { requests++; return send.apply(this, rest); };
  }

  let leftFor = "";
  let before = null; // the page as it was before any click, since a click may change more than the menu
  navigation.addEventListener("navigate", (event) => {
    if (!before && event.destination.sameDocument) return;
    if (!before && event.navigationType !== "reload") leftFor ||= event.destination.url;
    event.preventDefault();
  });

  const inert = document.implementation.createHTMLDocument();
  const copy = (node, copies) => {
    const result = inert.importNode(node, false);
    copies?.set(node, result);
    const slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
      if (child.localName !== "noscript") result.appendChild(copy(child, copies));
    }
    return result;
  };

  const proseLength = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data.trim().length;
    if (node.matches?.(NOT_PROSE)) return 0;
    let length = node.shadowRoot ? proseLength(node.shadowRoot) : 0;
    for (let child = node.firstChild; child && length < 1000; child = child.nextSibling) length += proseLength(child);
    return length;
  };

  const menus = () => {
    const found = [];
    for (const element of document.body?.querySelectorAll(MENU) ?? []) {
      const holdsContent = element.matches(CONTENT) || element.querySelector(CONTENT);
      if (!holdsContent && !found.at(-1)?.contains(element)) found.push(element);
    }
    return found;
  };
  const leadsAway = (element) => !/^(#!?$|javascript:|$)/.test(element.closest("a")?.getAttribute("href") ?? "");
  const linksOf = (menu) => [...menu.querySelectorAll("a[href]")];
  // By position, because frameworks replace the elements.
  const place = (node, parent = node.parentElement) =>
    parent ? `${place(parent)}/${[...parent.children].indexOf(node)}` : "";
  const tick = () => new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(0);
  });

  const clicked = new Set();
  const links = []; // for each menu, every link that it has shown
  const noteLinks = (menu, index) => {
    links[index] ??= new Map();
    for (const link of linksOf(menu)) {
      if (!links[index].has(link.href)) links[index].set(link.href, copy(link));
    }
  };

  // Tabs whose panels are filled on a click. Each strip remembers every panel that it has shown.
  const strips = [];
  let awaited = null; // the tab whose panel is still on its way
  const within = (root, css) => [...root.querySelectorAll("*")].flatMap((element) =>
    [...(element.matches(css) ? [element] : []), ...(element.shadowRoot ? within(element.shadowRoot, css) : [])]);
  const tabsOf = (list) => [...list.querySelectorAll("[role=tab]")];
  const isFilled = (panel) => Boolean(panel?.textContent.trim());
  const ownPanel = (tab) => tab.getRootNode().getElementById?.(tab.getAttribute("aria-controls"));
  const panelsOf = (list) => {
    for (let holder = list, up = 0; holder.parentNode && up < 4; holder = holder.parentNode, up++) {
      const found = [];
      for (let next = holder.nextElementSibling; next && !next.matches("[role=tablist]"); next = next.nextElementSibling) {
        const inner = next.matches(PANEL) ? [next] : [...next.querySelectorAll(`${PANEL}:not(:scope ${PANEL} *)`)];
        if (found.length && !inner.length) break;
        found.push(...inner);
        if (found.length && !next.matches(PANEL)) break;
      }
      if (found.length) return found;
    }
    return list.nextElementSibling ? [list.nextElementSibling] : [];
  };
  const shownPanel = (list, tab) => isFilled(ownPanel(tab)) ? ownPanel(tab) :
    panelsOf(list).find((panel) => isFilled(panel) && panel.checkVisibility());
  const findStrips = (root, copies, into) => {
    for (const list of within(root, "[role=tablist]")) {
      const tabs = tabsOf(list), panels = panelsOf(list);
      const isLazy = panels.length && panels.filter(isFilled).length < tabs.length;
      if (!isLazy || list.closest("nav, header, aside") || tabs.some(leadsAway) || !copies.has(list)) continue;
      const parent = list.parentNode, at = [...parent.children].indexOf(list);
      const live = () => (list.isConnected ? list : parent.children[at]);
      into.push({ live, shown: [], count: tabs.length, list: copies.get(list), panels: panels.map((it) => copies.get(it)) });
    }
  };
  const notePanel = ({ strip, index }) => {
    const list = strip.live(), tab = list && tabsOf(list)[index], panel = tab && shownPanel(list, tab);
    const copies = new Map(), inner = [];
    strip.shown[index] = panel ? { label: tab.textContent, panel: copy(panel, copies) } : null;
    if (panel) findStrips(panel, copies, inner);
    strips.splice(strips.indexOf(strip), 0, ...inner); // before the next click takes them away
  };
  // Returns the number of clicks, and returns early when a panel has to be waited for.
  const openTabs = async (end) => {
    if (awaited) notePanel(awaited);
    awaited = null;
    let clicks = 0;
    for (let strip; (strip = strips.find((it) => it.shown.length < it.count)) && clicks < MAX_CLICKS && Date.now() < end; ) {
      const index = strip.shown.length, list = strip.live(), tab = list?.isConnected && tabsOf(list)[index];
      if (!tab) { strip.shown.push(null); continue; }
      const [asked, waiting, text] = [requests, timers.size, shownPanel(list, tab)?.textContent];
      const isOpen = tab.ariaSelected === "true";
      for (const type of isOpen ? [] : ["mousedown", "mouseup", "click"]) {
        tab.dispatchEvent(new MouseEvent(type, { bubbles: true, cancelable: true, composed: true, view: window }));
      }
      clicks++;
      await tick();
      await tick();
      const now = shownPanel(strip.live() ?? list, tab)?.textContent;
      if (!isOpen && (!now || now === text || requests > asked || timers.size > waiting)) {
        awaited = { strip, index };
        break;
      }
      notePanel({ strip, index });
    }
    return clicks;
  };
  const writeTabs = ({ shown, list, panels }) => {
    const filled = shown.filter(Boolean);
    if (new Set(filled.map(({ panel }) => panel.textContent)).size < 2) return; // the clicks changed nothing
    const all = inert.createElement("div");
    for (const { label, panel } of filled) {
      const part = all.appendChild(inert.createElement("details"));
      part.appendChild(inert.createElement("summary")).textContent = label;
      part.append(panel);
    }
    panels[0]?.before(all);
    for (const replaced of [list, ...panels]) replaced?.remove();
  };

  window.__docspider = {
    state: () => ({
      size: `${document.getElementsByTagName("*").length} ${document.body?.textContent.length}`,
      prose: document.body ? proseLength(document.body) : 0,
      parsed: document.readyState !== "loading",
      timers: timers.size,
      leftFor,
    }),

    // Opens what is collapsed, depth first, and returns the number of clicks.
    async expand(milliseconds) {
      if (!before) {
        const copies = new Map();
        before = { url: location.href, root: copy(document.documentElement, copies) };
        before.menus = menus().map((menu) => copies.get(menu));
        if (document.body) findStrips(document.body, copies, strips);
      }
      const end = Date.now() + milliseconds;
      const tabClicks = await openTabs(end); // first, since a click in a menu may replace the content
      if (awaited) return tabClicks;
      const already = clicked.size;
      const passed = new WeakSet();
      for (let index = 0, menu; (menu = menus()[index]) && clicked.size < MAX_CLICKS && Date.now() < end; ) {
        noteLinks(menu, index);
        const toggle = [...menu.querySelectorAll(TOGGLE)].find((element) =>
          !passed.has(element) && passed.add(element) && !leadsAway(element) && !clicked.has(place(element)));
        if (!toggle) { index++; continue; }
        clicked.add(place(toggle));
        if (toggle.localName === "summary") toggle.parentElement.open = true;
        else toggle.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, view: window }));
        await tick();
        await tick();
      }
      return clicked.size - already;
    },

    // The page from before the clicks, with every tab's panel, and with each menu that has gained links opened.
    finish() {
      strips.forEach(writeTabs);
      const live = menus();
      before.menus.forEach((closed, index) => {
        if (!closed || !live[index] || !clicked.size) return;
        noteLinks(live[index], index);
        const had = new Set(linksOf(closed).map((link) => link.getAttribute("href")));
        if ([...links[index].values()].every((link) => had.has(link.getAttribute("href")))) return;
        const opened = copy(live[index]);
        const shown = new Set(linksOf(live[index]).map((link) => link.href));
        const rest = inert.createElement("ul"); // an accordion closes one branch when it opens the next
        for (const [href, link] of links[index]) {
          if (!shown.has(href)) rest.appendChild(inert.createElement("li")).append(link);
        }
        if (rest.firstChild) opened.append(rest);
        closed.replaceWith(opened);
      });
      for (const meta of before.root.querySelectorAll("meta[charset], meta[http-equiv=content-type i]")) meta.remove();
      before.root.querySelector("head")?.insertAdjacentHTML("afterbegin", '<meta charset="utf-8">');
      return { url: before.url, html: `<!DOCTYPE html>${before.root.outerHTML}` };
    },
  };
})();
