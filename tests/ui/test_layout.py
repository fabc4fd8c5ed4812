"""Every tab on a phone and on a desktop, light and dark."""

import pytest
from playwright.sync_api import expect

from polymath.ui.navigation import GROUPS
from tests.support.browsing import open_tab, press, settle, unfold

pytestmark = pytest.mark.xdist_group("public")

# Text that is hard to read, by WCAG's formula, and boxes that are wider than the window or scroll.
FAULTS = """() => {
  for (const fade of document.getAnimations()) if (fade instanceof CSSTransition) fade.finish();
  const paint = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colours) => {
    for (const colour of ["white", ...colours]) {
      paint.fillStyle = colour;
      paint.fillRect(0, 0, 1, 1);
    }
    const linear = [...paint.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const faults = new Set();
  for (const box of document.querySelectorAll(".gradio-container *")) {
    if (!box.checkVisibility({opacityProperty: true}) || box.closest(":disabled")) continue;
    if (box.matches(".scroll") && box.scrollWidth > box.clientWidth + 1) faults.add("wide table");
    const text = [...box.childNodes].find((node) => node.nodeType === 3 && node.data.trim());
    if (!text && !box.placeholder) continue;
    const behind = [];
    for (let at = box; at; at = at.parentElement)
      behind.unshift(getComputedStyle(at).backgroundColor);
    const style = getComputedStyle(box, text ? null : "::placeholder");
    const ink = box.ownerSVGElement ? style.fill : style.color;
    const [a, b] = [light(behind), light([...behind, ink])];
    const ratio = Math.max(a / b, b / a);
    if (ratio < 4.5) faults.add(`${ratio.toFixed(1)}: ${text?.data ?? box.placeholder}`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.add("page scrolls sideways");
  return [...faults];
}"""
RINGED = """() => [...document.querySelectorAll(".gradio-container :focus-within")]
  .some((box) => getComputedStyle(box).outlineStyle !== "none")"""


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1440, "light")])
@pytest.mark.slow
def test_text_is_readable_and_nothing_scrolls_sideways(visit, public, width, scheme):
    page, faults = visit(public, viewport={"width": width, "height": 850}, color_scheme=scheme), {}
    for title in (title for tabs in GROUPS.values() for title in tabs.values()):
        open_tab(page, title)
        settle(page)
        if title == "Shorten":
            press(page, "Try a sample file")
            expect(page.locator("#own-audit")).to_contain_text("Passed")
            press(page, "Open a finished run")
            unfold(page, "The evidence")
            expect(page.locator("#shorten-tables table").first).to_be_visible()
        elif title == "Results":
            unfold(page, "Tables and downloads")
            expect(page.locator("#results table").first).to_be_visible()
        faults[title] = page.evaluate(FAULTS)
    assert {title: found for title, found in faults.items() if found} == {}


def test_the_keyboard_reaches_a_tab_and_a_reload_keeps_it(visit, public):
    page = visit(public)
    page.get_by_role("link", name="Command Center").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#scorecard")).to_be_visible()
    page.reload()
    expect(page.locator("#scorecard")).to_be_visible()

    page.get_by_label("Question", exact=True).locator("visible=true").focus()
    for _ in range(4):
        page.keyboard.press("Tab")
        assert page.evaluate(RINGED), page.evaluate("document.activeElement.outerHTML")[:300]
    expect(page.locator("div.options")).to_have_count(0)

    open_tab(page, "Command Center")
    accordion = page.get_by_role("button", name="Choose the task")
    accordion.press("Enter")
    expect(accordion).to_have_attribute("aria-expanded", "true")
