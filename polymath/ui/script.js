// What the page does without the server. navigation.py and site.py call it.
const opening = document.documentElement.classList;

window.polymath = {
  values: {},
  picks: {},
  working: new Set(),
  outdated: {},

  linked(name) {
    return new URLSearchParams(location.search).get(name) ?? "";
  },

  link(name, value, how = "replaceState") {
    const url = new URL(location);
    value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
    if (url.href !== location.href) history[how](null, "", url);
  },

  // The first tab announces itself as the page opens, even after the one that the address names.
  selected(id, isFirst) {
    if (isFirst && !this.announced) this.announced = true;
    else this.showTab(id);
  },

  showTab(id) {
    opening.remove("opening");
    this.link("tab", id);
    for (const link of document.querySelectorAll("#navigation a"))
      link.ariaCurrent = link.dataset.tab === id ? "page" : null;
    this.redrawCharts();
  },

  // A chart that was drawn while it was hidden has Plotly's default width.
  redrawCharts() {
    setTimeout(() => dispatchEvent(new Event("resize")), 100);
  },

  // Hide a result whose stamp has other values than the controls. A rule outlives a redrawn box.
  compare(area, hint, stamp, values) {
    const same = ([at, value]) => String(value ?? "") === String(values[at] ?? "");
    this.outdated[area] ??= document.head.appendChild(document.createElement("style"));
    this.outdated[area].textContent = Object.entries(JSON.parse(stamp || "{}")).every(same)
      ? ""
      : `#${area} { min-height: 42px; border-radius: 10px; outline: 1px dashed var(--border-color-primary); }
         #${area} * { visibility: hidden !important; }
         #${area}::before { content: ${JSON.stringify(hint)}; position: absolute; padding: 9px 14px; color: var(--body-text-color-subdued); }`;
  },

  // Scroll to something that is out of sight, once it has been drawn.
  async reveal(id) {
    for (let tries = 0; tries < 300; tries++) {
      const box = document.getElementById(id);
      if (box?.innerText) return box.getBoundingClientRect().top > innerHeight - 200 && box.scrollIntoView();
      await new Promise((later) => setTimeout(later, 100));
    }
  },

  note(picker, value) {
    this.values[picker] = value;
  },

  // How often a person has changed this picker's value.
  pick(picker, value) {
    this.picks[picker] = (this.picks[picker] ?? 0) + (this.values[picker] !== value);
    this.note(picker, value);
    return String(this.picks[picker]);
  },

  work(name, busy) {
    busy ? this.working.add(name) : this.working.delete(name);
    document.body.classList.toggle("working", this.working.size > 0);
  },
};

// With a <base>, Plotly names a chart's fills by the whole address, and loses them when that changes.
if (document.baseURI === new URL(".", location).href) document.querySelector("base")?.remove();

if (polymath.linked("tab") === "function") {
  polymath.link("tab", "audit");
  polymath.link("reward", "function");
}
if (polymath.linked("tab")) opening.add("opening");
const ofTheRun = {train: "run", shorten: "shorten-area"}[polymath.linked("tab")];
if (ofTheRun && polymath.linked("run")) polymath.reveal(ofTheRun);

// When a control with the focus goes, the focus passes to the nearest box that stays.
let around = [];
addEventListener("pointerdown", () => (around = []));
addEventListener("keydown", (event) => (around = event.composedPath().slice(1, -4)), true);
setInterval(() => {
  if (document.activeElement !== document.body) return;
  const box = around.find((one) => one.checkVisibility?.({visibilityProperty: true}));
  if (!box) return;
  if (!box.hasAttribute("tabindex")) box.tabIndex = -1;
  box.focus({preventScroll: true});
}, 200);

// A quick handler has ended before a double click's second half, which would run it again.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button.primary, button.secondary, button.stop"))
      event.stopImmediatePropagation();
  },
  true,
);

// Gradio opens a picker's list on any key, even the Tab that leaves it, and the browser would then
// move into that list.
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Tab" || !event.target.matches(".wrap-inner input")) return;
    event.stopImmediatePropagation();
    for (const list of document.querySelectorAll("div.options")) list.inert = true;
  },
  true,
);

// Gradio's accordions do not tell a screen reader whether they are open.
for (const type of ["focusin", "click"])
  addEventListener(type, ({ target }) => {
    const button = target.closest?.("button.label-wrap");
    if (button) setTimeout(() => (button.ariaExpanded = button.classList.contains("open")));
  });
