"""The web example in headless Chromium, served from localhost. CHROMIUM names another browser binary."""

import base64
import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from interop.examples import FOLDER, example
from playwright.sync_api import sync_playwright

_LOAD = """async (text) => {
  const { load } = await import("./model.js");
  window.run = await load(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)));
}"""
# Numbers travel as text, which is quick and keeps NaN and the infinities.
_RUN = """async (text) => (await window.run(text.split(";").map((row) => row.split(",").map(Number)))).join(";")"""


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/model.onnx":
            return super().do_GET()
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(self.server.model)

    def log_message(self, *_):
        pass


@contextmanager
def open_page():
    """The page, with the lgamma example as its model.onnx."""
    browser_path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert browser_path, "chromium is not on the PATH; `make test-interop` installs it"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=FOLDER / "web")) as server:
        server.model = example("lgamma").model.onnx.SerializeToString()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with sync_playwright() as playwright:
                flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
                page = playwright.chromium.launch(executable_path=browser_path, args=flags).new_page()
                page.set_default_timeout(120_000)
                page.goto(f"http://127.0.0.1:{server.server_port}/")
                yield page
        finally:
            server.shutdown()


def web_runner(page, model):
    page.evaluate(_LOAD, base64.b64encode(model.SerializeToString()).decode())

    def run(x):
        text = ";".join(",".join(map(repr, row)) for row in x.tolist()).replace("inf", "Infinity")
        return np.array([row.split(",") for row in page.evaluate(_RUN, text).split(";")], float).astype(x.dtype)

    return run
