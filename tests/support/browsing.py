"""What a person does on the page, by the names that they read there."""

from playwright.sync_api import expect


def open_tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("#navigation [aria-current]")).to_have_text(name)


def unfold(page, name):
    page.get_by_role("button", name=name).locator("visible=true").click()


def set_up_match(page, player=None, task=None):
    unfold(page, "Choose the task")
    for label, option in (("Player", player), ("Task", task)):
        if option:
            pick(page, label, option)


def leave(page, label):
    """Tab through a picker without choosing, as someone at a keyboard does."""
    page.get_by_label(label, exact=True).locator("visible=true").focus()
    page.keyboard.press("Tab")
    settle(page)


def settle(page):
    page.wait_for_timeout(300)  # for an event that may be on its way
    expect(page.locator("body.working")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def field(page, label):
    return page.get_by_label(label).locator("visible=true").first


def tick(page, name):
    page.get_by_role("radio", name=name, exact=True).locator("visible=true").click()


def pick(page, label, option):
    page.get_by_label(label, exact=True).locator("visible=true").click()
    page.get_by_role("option", name=option).first.click()


def card(within, name):
    return within.locator(f'[data-card="{name}"] .value')


def expect_message(page, text):
    expect(page.locator(".toast-body").filter(has_text=text).first).to_be_visible()
