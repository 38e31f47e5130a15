"""An invoice from upload, through a question, a rejection and a resubmission, to approval, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE
from tests.support.company import Document
from tests.support.invoices import ubl_invoice
from tests.web.scenes import invoice, two_steps
from tests.web.support import session_cookie

_MOST_TABS = 80


class Pointing:
    def __init__(self, page):
        self.page = page

    def becomes(self, person, path="/inbox"):
        self.page.context.add_cookies([session_cookie(person)])
        self.page.goto(f"{person.company.http.base_url}/app/{person.company.slug}{path}")

    def uses(self, control):
        control.tap() if self.page.viewport_size["width"] == PHONE else control.click()

    def goes(self, role, name):
        with self.page.expect_navigation():
            self.uses(self.page.get_by_role("main").get_by_role(role, name=name).first)

    def writes(self, label, text):
        self.page.get_by_label(label).first.fill(text)

    def chooses(self, label, option):
        choice = self.page.get_by_label(label).first
        choice.select_option(choice.get_by_role("option", name=re.compile(option)).get_attribute("value"))

    def gives(self, file):
        with self.page.expect_file_chooser() as chooser:
            self.opens_chooser(self.page.locator("input[type=file]").first)
        chooser.value.set_files(file)

    opens_chooser = uses


class Typing(Pointing):
    """Reaches everything with Tab."""

    def reaches(self, control):
        element = control.element_handle()
        for _ in range(_MOST_TABS):
            if element.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {control}")

    def uses(self, control):
        self.reaches(control)
        self.page.keyboard.press("Enter")

    def writes(self, label, text):
        self.reaches(self.page.get_by_label(label).first)
        self.page.keyboard.insert_text(text)

    def chooses(self, label, option):
        choice = self.page.get_by_label(label).first
        self.reaches(choice)
        self.page.keyboard.press("Home")
        for _ in range(
            [bool(re.search(option, text)) for text in choice.locator("option").all_inner_texts()].index(True)
        ):
            self.page.keyboard.press("ArrowDown")

    def opens_chooser(self, control):
        self.reaches(control)
        self.page.keyboard.press("Space")


@pytest.mark.parametrize(
    ("hands", "width"),
    [(Pointing, PHONE), (Pointing, DESKTOP), (Typing, DESKTOP)],
    ids=["phone", "desktop", "keyboard"],
)
def test_an_invoice_goes_from_upload_to_approval(open_page, company, hands, width):
    acme, page = two_steps(company), open_page(width)
    user, main = hands(page), page.get_by_role("main")

    def submits(cost_center):
        user.chooses("Cost centre", cost_center)
        user.goes("button", "Save and see the route")
        user.goes("button", "Submit for approval")

    def opens_it_as(person):
        user.becomes(person)
        user.goes("link", "Nordkabel AB")

    user.becomes(acme.sam, "/submit")
    user.gives({"name": "invoice.xml", "mimeType": "application/xml", "buffer": ubl_invoice()})
    user.chooses("Company", "Acme AB")
    user.goes("button", "Continue")
    submits("IT")
    document = Document(acme.sam, re.search("[0-9a-f-]{36}", page.url)[0])

    opens_it_as(acme.anna)
    user.goes("link", "Ask a question")
    user.writes("Your question", "Is this for IT?")
    user.goes("button", "Ask and pause")

    opens_it_as(acme.sam)
    user.writes("Your answer", "No, for the building.")
    user.goes("button", "Send the answer")

    opens_it_as(acme.anna)
    user.goes("button", "Resume the review")
    user.uses(main.get_by_role("link", name="Reject"))
    user.writes("Why do you reject it?", "This belongs to Facilities.")
    user.goes("button", "Reject the document")
    assert document.state == "REJECTED"

    user.becomes(acme.sam, document.path)
    user.goes("link", "Correct and resubmit")
    submits("Facilities")

    opens_it_as(acme.carl)
    expect(main).to_contain_text("Changed since version 1")
    expect(main).to_contain_text("Anna rejected version 1: This belongs to Facilities.")
    user.goes("button", "Approve")
    opens_it_as(acme.fia)
    user.goes("button", "Approve")

    expect(main).to_contain_text("Nothing to decide")
    assert (document.state, document.read()["currentVersionNo"]) == ("APPROVED", 2)


def test_without_javascript_an_approval_is_two_taps_with_no_scrolling_and_a_rejection_asks_first(open_page, company):
    acme = two_steps(company)
    first, second = invoice(acme, "First AB", dueDate="2098-01-01"), invoice(acme, "Second AB")
    user = Pointing(page := open_page(PHONE, javascript=False))
    user.becomes(acme.anna)

    for role, name in (("link", "First AB"), ("button", "Approve")):
        box = page.get_by_role(role, name=name).bounding_box()
        assert box["y"] + box["height"] < page.viewport_size["height"]
        user.goes(role, name)
    assert first.waiting_for == ["fia", "filip"]

    page.locator("summary", has_text="Reject").tap()
    user.writes("Why do you reject it?", "Never ordered.")
    assert second.state == "IN_REVIEW"
    user.goes("button", "Reject the document")
    assert second.state == "REJECTED"


def test_the_inbox_refreshes_itself_and_a_typed_comment_is_not_left_behind_unasked(open_page, company):
    acme, page, asked = two_steps(company), open_page(PHONE), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.clock.install()
    user = Pointing(page)
    user.becomes(acme.anna)
    document = invoice(acme)
    page.clock.fast_forward(31_000)
    user.goes("link", "Nordkabel AB")

    user.writes("Comment (optional)", "Wrong project.")
    with page.expect_event("dialog"):
        page.get_by_role("main").get_by_role("link", name="Inbox").click(no_wait_after=True)
    page.get_by_role("link", name="Reject").tap()
    expect(page.get_by_label("Why do you reject it?")).to_have_value("Wrong project.")
    user.goes("button", "Reject the document")

    assert (asked, document.state) == (["beforeunload"], "REJECTED")


def test_a_second_tap_does_not_approve_the_next_document(open_page, company):
    acme = two_steps(company)
    invoice(acme, "First AB", dueDate="2098-01-01")
    second = invoice(acme, "Second AB")
    user = Pointing(page := open_page(PHONE))
    user.becomes(acme.anna)
    user.goes("link", "First AB")
    # With animations at a standstill, the moment after the next page opens lasts as long as the test needs.
    devtools = page.context.new_cdp_session(page)
    devtools.send("Animation.enable")
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})

    user.goes("button", "Approve")

    under_the_thumb = """button => {
        const {x, y, width, height} = button.getBoundingClientRect();
        return button.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }"""
    expect(page.get_by_role("heading", level=1)).to_have_text("Second AB")
    assert not page.get_by_role("button", name="Approve").evaluate(under_the_thumb)
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    user.goes("button", "Approve")
    assert second.waiting_for == ["fia", "filip"]
