import contextlib
import os
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from fakes.processes import KFDAD, running


@contextlib.contextmanager
def _map_at(*command):
    with running(*KFDAD, *command, "--no-browser", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        yield next(line.split()[-1] for line in server.stdout if "http://" in line)
        server.terminate()
        assert "Traceback" not in server.communicate(timeout=20)[1]


@pytest.fixture
def open_map():
    """Start `kfdad map`, or another command that serves one, and give its address."""
    with contextlib.ExitStack() as stack:
        yield lambda *command: stack.enter_context(_map_at(*(command or ["map"])))


@pytest.fixture
def page(request):
    """With SCREENSHOTS=FOLDER, each test leaves a picture of its last state there."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        page, faults = browser.new_context(viewport={"width": 1200, "height": 720}).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png")
        browser.close()
    assert not faults
