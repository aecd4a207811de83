"""What people do to a page, at the pace at which they do it."""

# A script's click is over before any answer can come, and so hides a redraw between press and release.
HOLD_MILLISECONDS = 80
MARKUP = "<img src=x></script><b id=injected>"


def click(locator):
    locator.click(delay=HOLD_MILLISECONDS)


def press(page, name):
    click(page.get_by_role("button", name=name, exact=True))


def control(page, label):
    """A control of the Mapper, once every answer is drawn."""
    page.wait_for_selector("body[aria-busy=false]")
    return page.get_by_label(label, exact=True)


def type_into(page, label, text):
    click(control(page, label))
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def enter(page, label, text):
    type_into(page, label, text)
    page.keyboard.press("Enter")


def clipboard(page):
    """Pastes, since a page may not read the clipboard unasked."""
    box = page.evaluate_handle("document.body.appendChild(document.createElement('textarea'))")
    box.evaluate("(box) => box.focus({ preventScroll: true })")
    page.keyboard.press("ControlOrMeta+v")
    return box.evaluate("(box) => (box.remove(), box.value)")


def overflowing(page, selector):
    """The texts of those elements whose content is wider than they are."""
    script = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.textContent)"
    return page.locator(selector).evaluate_all(script)
