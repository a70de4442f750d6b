"""A person at the web board, with a mouse or with a finger."""

import contextlib
import os
import re
import shutil

from playwright.sync_api import expect

from tests.helpers import wait_until

HUNG_MS = int(os.environ.get("HUNG_MS", 120_000))  # Only to end a hang.
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
FIREFOX = os.environ.get("FIREFOX")
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    # The driver cannot tap in Firefox, which gets a mouse at this size too.
    "phone": {"viewport": {"width": 375, "height": 667}, "has_touch": not FIREFOX},
}
COVERED = "#open", "#recent", "#save", "#new-game"
expect.set_options(timeout=HUNG_MS)


def launch(playwright, downloads):
    """Chromium; or the Firefox whose program `FIREFOX` names, driven over WebDriver BiDi."""
    if FIREFOX:
        return playwright.firefox.launch(
            channel="moz-firefox", executable_path=shutil.which(FIREFOX), downloads_path=downloads
        )
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    return playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


class Visitor:
    """A page, with the steps that tests share. Elements are named by their ids."""

    def __init__(self, page, address, has_touch, downloads):
        self.page, self.has_touch, self.complaints = page, has_touch, []
        page.set_default_timeout(HUNG_MS)
        # The page's clock moves only in `touches`, so a double click is one on any machine.
        page.add_init_script("window.now = 0; performance.now = () => window.now")
        page.on("console", self._hear)
        page.on("pageerror", lambda error: self.complaints.append(error))
        page.on("request", lambda r: address in r.url or self.complaints.append(r.url))
        self.address, self.downloads = address, downloads

    def arrives(self):
        self.complaints.clear()
        self.goto(self.address)
        self.sees(status="Your move")

    def leaves(self):
        """The games are cleared from another page, since the board stores its own as it goes."""
        self.unroute_all()
        self.goto(f"{self.address}/static/icon.svg")
        self.evaluate("localStorage.clear(), sessionStorage.clear()")

    def __getattr__(self, name):
        return getattr(self.page, name)

    def _hear(self, message):
        if message.type == "error" and "Failed to load" not in message.text:  # a refusal
            self.complaints.append(message.text)

    def sees(self, **patterns):
        for name, pattern in patterns.items():
            element = self.locator(f"#{name.replace('_', '-')}")
            expect(element).to_have_text(re.compile(pattern))
            expect(element).to_be_visible()

    def waits(self):
        self.wait_for_selector("body:not(.busy)")

    def touches(self, selector, **where):
        """A second after the last press, and after closing a message that is in the way."""
        if selector in COVERED and self.is_visible("#message"):
            self.dispatch_event("#message-close", "click")
        self.evaluate("window.now += 1000")
        (self.tap if self.has_touch else self.click)(selector, **where)

    def middle_of(self, selector):
        element = self.locator(selector)
        element.scroll_into_view_if_needed()
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def hits(self, x, y):
        """Whatever is there, with no time since the last press."""
        (self.touchscreen.tap if self.has_touch else self.mouse.click)(x, y)

    def doubles(self, selector):
        """A double click, whose first half has had its effect before the second."""
        place = self.middle_of(selector)
        self.touches(selector)
        self.waits()
        self.hits(*place)
        self.waits()

    @contextlib.contextmanager
    def held(self, route):
        """The server does not answer this route until the block ends. Gives its requests."""
        waiting = []
        self.route(f"**/study/{route}", lambda request: waiting.append(request))
        yield waiting
        self.unroute(f"**/study/{route}")  # They go on to the server.
        self.waits()

    def presses(self, *ids):
        for name in ids:
            self.touches(f"#{name}")

    def place_of(self, name):
        """On a 15x15 board, whose border is 1.05 times the distance between two lines."""
        spacing = self.locator("#board").bounding_box()["width"] / 16.1
        row, column = 15 - int(name[1:]), ord(name[0]) - ord("a")
        return {"x": (1.05 + column) * spacing, "y": (1.05 + row) * spacing}

    def points_at(self, name):
        self.touches("#board", position=self.place_of(name))
        if self.has_touch:
            self.tap("#board", position=self.place_of(name))

    def plays(self, moves):
        for name in moves.split():
            self.waits()
            self.points_at(name)
            self.wait_for_selector(f"#stones .stone[data-point={name}]")
        self.waits()

    def points(self, kind):
        return self.locator(f"#board {kind}").evaluate_all("all => all.map(g => g.dataset.point)")

    def fills_in(self, **choices):
        for name, value in choices.items():
            field = self.locator(f"#players-form [name={name}]")
            field.fill(value) if name.startswith(("strength", "person")) else field.select_option(
                value
            )
        self.presses("start")

    def starts(self, **choices):
        self.presses("new-game")
        with self.expect_response("**/study/new"):
            self.fills_in(**choices)
        expect(self.locator("#status")).not_to_have_text("Setting up…")

    def gives(self, event, content, name=None, on="body"):
        """Pastes or drops text, or with a name a file: of these bytes, or of so many zeros."""
        self.evaluate(
            """([type, content, name, on]) => {
                const data = new DataTransfer();
                if (name) data.items.add(new File([new Uint8Array(content)], name));
                else data.setData("text/plain", content);
                const event = new Event(type, { bubbles: true, cancelable: true });
                Object.assign(event, { dataTransfer: data, clipboardData: data });
                document.querySelector(on).dispatchEvent(event);
            }""",
            [event, list(content) if isinstance(content, bytes) else content, name, on],
        )

    def opens(self, content, name=None):
        with self.expect_response("**/study/open"):
            self.gives("drop" if name else "paste", content.encode() if name else content, name)
        expect(self.locator("#status")).not_to_have_text("Reading…")

    def saves(self):
        """The file's name, and its text."""
        if FIREFOX:  # It saves the file, but the driver does not hear of it.
            self.presses("save")
            wait_until(lambda: any(f.stat().st_size for f in self.downloads.glob("*.sgf")))
            (file,) = self.downloads.glob("*.sgf")
            text = file.read_text("utf-8")
            file.unlink()
            return file.name, text
        with self.expect_download() as download:
            self.presses("save")
        return download.value.suggested_filename, download.value.path().read_text("utf-8")
