// What the page does without the server. navigation.py and site.py call it.
window.polymath = {
  picked: new Map(),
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
    this.link("tab", id);
    for (const link of document.querySelectorAll("#navigation a"))
      link.ariaCurrent = link.dataset.tab === id ? "page" : null;
    // A chart that was drawn while its tab was hidden has Plotly's default width.
    setTimeout(() => dispatchEvent(new Event("resize")), 100);
  },

  work(name, busy) {
    busy ? this.working.add(name) : this.working.delete(name);
    document.body.classList.toggle("working", this.working.size > 0);
  },
};

// A quick handler has ended before a double click's second half, which would run it again.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button.primary, button.secondary, button.stop"))
      event.stopImmediatePropagation();
  },
  true,
);
