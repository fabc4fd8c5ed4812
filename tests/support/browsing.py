"""What a person does on the page, by the names that they read there."""

from playwright.sync_api import expect


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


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
