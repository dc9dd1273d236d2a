// The panel's element: a toolbar, tabs, and one page at a time.

import { App } from "./kit/app.js";
import { h, icon, stylesheet } from "./kit/dom.js";
import { failed, loading } from "./kit/states.js";
import { iconButton } from "./kit/widgets.js";
import { loadTexts, setLocale, translator } from "./kit/words.js";
import { tray } from "./tray.js";

const t = translator("panel");

// Hiding a page is a courtesy. Each command checks its caller itself.
const PAGES = [
  { name: "chat", icon: "message-text-outline", members: true },
  { name: "schedule", icon: "calendar-clock-outline", members: true },
  { name: "rules", icon: "auto-fix", members: true },
  { name: "activity", icon: "history" },
  { name: "guards", icon: "shield-lock-outline" },
  { name: "memory", icon: "head-lightbulb-outline", members: true },
  { name: "knowledge", icon: "book-open-variant-outline" },
  { name: "extensions", icon: "puzzle-outline" },
  { name: "suggestions", icon: "flash-outline" },
];

class AchaiPanel extends HTMLElement {
  #app = new App(this.attachShadow({ mode: "open" }));
  #path = [];
  #textsFor = null;
  #loading = null;
  #drawnFor = null;
  #page = null;
  #tray = null;
  #tabs;
  #main;

  set hass(hass) {
    this.#app.hass = hass;
    this.toggleAttribute("menu", hass.dockedSidebar === "always_hidden");
    this.#update();
  }

  set narrow(narrow) {
    this.toggleAttribute("narrow", narrow);
  }

  set route(route) {
    this.#path = route.path.split("/").filter(Boolean).map(decoded);
    this.#update();
  }

  connectedCallback() {
    this.#update();
  }

  disconnectedCallback() {
    this.#page?.leaving.abort();
    this.#page = null;
    this.#tray?.leaving.abort();
    this.#tray?.element.remove();
    this.#tray = null;
  }

  #update() {
    const app = this.#app;
    if (!app.hass || !this.isConnected) return;
    const pages = PAGES.filter((page) => page.members || app.isAdmin);
    if (this.#textsFor !== app.language) {
      this.#loading ??= this.#loadTexts(app.language);
      return;
    }
    if (this.#drawnFor !== app.language) {
      this.#drawnFor = this.lang = app.language;
      setLocale(app.hass);
      this.disconnectedCallback();
      this.#draw(pages);
    }
    if (!this.#tray) {
      const leaving = new AbortController();
      this.#tray = { leaving, element: tray(app, leaving.signal) };
      this.#main.before(this.#tray.element);
    }
    const [first, ...rest] = this.#path;
    const name = pages.some((page) => page.name === first) ? first : "chat";
    const path = name === first ? rest : [];
    if (this.#page?.name !== name) this.#open(name, path);
    else if (String(this.#page.path) !== String(path)) {
      this.#page.path = path;
      this.#page.shown?.route?.(path);
    }
  }

  async #loadTexts(language) {
    try {
      await loadTexts(this.#app.hass);
    } catch (error) {
      console.error(error); // The next `hass`, as after a reconnection, tries again.
      return;
    } finally {
      this.#loading = null;
    }
    this.#textsFor = language;
    this.#update();
  }

  #draw(pages) {
    const app = this.#app;
    const tab = (page) =>
      h(
        "a",
        { href: app.address(page.name), title: t(page.name), "data-page": page.name },
        icon(page.icon),
        h("span", {}, t(page.name)),
      );
    const toggle = () => app.fire("hass-toggle-menu");
    const settings = () => app.leave("/config/integrations/integration/achai");
    this.#tabs = h("nav", { class: "tabs", "aria-label": t("pages") }, pages.map(tab));
    this.#main = h("main");
    new ResizeObserver(() => requestAnimationFrame(() => this.#fitTabs())).observe(this.#main);
    this.shadowRoot.replaceChildren(
      stylesheet("./kit/base.css", import.meta.url),
      stylesheet("./panel.css", import.meta.url),
      h(
        "header",
        { class: "toolbar" },
        iconButton("menu", t("sidebar"), toggle, { class: "menu" }),
        h("h1", {}, "Achai"),
        app.isAdmin && iconButton("cog-outline", t("settings"), settings),
      ),
      this.#tabs,
      this.#main,
    );
  }

  #fitTabs() {
    const tabs = this.#tabs;
    tabs.classList.remove("tight");
    tabs.classList.toggle("tight", tabs.scrollWidth > tabs.clientWidth);
  }

  async #open(name, path) {
    this.#page?.leaving.abort();
    const page = (this.#page = { name, path, leaving: new AbortController() });
    for (const tab of this.#tabs.children) {
      tab.ariaCurrent = tab.dataset.page === name ? "page" : null;
    }
    this.#main.replaceChildren(loading());
    try {
      const [module] = await Promise.all([
        import(`./pages/${name}/page.js`),
        this.#app.addStyles(`./pages/${name}/page.css`, import.meta.url),
      ]);
      if (page !== this.#page) return;
      page.shown = module.default(this.#app, page.path, page.leaving.signal);
      this.#main.replaceChildren(page.shown.element);
    } catch (error) {
      console.error(error);
      if (page === this.#page) this.#main.replaceChildren(failed(error, () => location.reload()));
    }
  }
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

if (!customElements.get("achai-panel")) customElements.define("achai-panel", AchaiPanel);
