"""Debian's headless Chromium, driven by Playwright."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from harness import process
from harness.paths import debian_libraries, installed

# Its own fonts, so that a page has the same layout on every machine.
FONTS = """\
<fontconfig>
  <dir>{usr}/share/fonts</dir>
  <cachedir>{home}</cachedir>
  <alias binding="same">
    <family>monospace</family><prefer><family>DejaVu Sans Mono</family></prefer>
  </alias>
</fontconfig>
"""


@contextmanager
def start(home: Path) -> Iterator[Browser]:
    usr = installed("chromium", "usr")
    fonts = home / "fonts.conf"
    fonts.write_text(FONTS.format(usr=usr, home=home))
    env = process.environment(home, FONTCONFIG_FILE=str(fonts), **debian_libraries(usr))
    for folder in usr.glob("lib/*/pulseaudio"):
        env["LD_LIBRARY_PATH"] += f"{os.pathsep}{folder}"
    with sync_playwright() as playwright:
        binary = usr / "lib/chromium/chromium-headless-shell"
        browser = playwright.chromium.launch(executable_path=binary, env=env)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def alone(browser: Browser, file: Path, **options: Any) -> Iterator[Page]:
    """Opens a file offline. It may ask for nothing else, log nothing and raise no dialog."""
    requests, noise = [], []
    with browser.new_context(offline=True, **options) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(error.message))
        page.on("dialog", lambda dialog: (noise.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        yield page
    assert requests == [file.as_uri()]
    assert noise == []
