// What the page does without the server. navigation.py and site.py call it.
const opening = document.documentElement.classList;

window.polymath = {
  values: {},
  picks: {},
  working: new Set(),

  linked(name) {
    return new URLSearchParams(location.search).get(name) ?? "";
  },

  link(name, value, how = "replaceState") {
    const url = new URL(location);
    value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
    if (url.href !== location.href) history[how](null, "", url);
  },

  showTab(id) {
    // The first tab announces itself as the page opens, even if the address names another.
    if (opening.contains("opening") && id !== this.linked("tab")) return;
    opening.remove("opening");
    this.link("tab", id);
    for (const link of document.querySelectorAll("#navigation a"))
      link.ariaCurrent = link.dataset.tab === id ? "page" : null;
    // A chart that was drawn while its tab was hidden has Plotly's default width.
    setTimeout(() => dispatchEvent(new Event("resize")), 100);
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

if (polymath.linked("tab")) opening.add("opening");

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
