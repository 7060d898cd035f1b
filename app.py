"""Serve the app with its defaults. `softmask serve` takes options."""

import os

from softmask_app.page import build_page, launch

demo = build_page()

if __name__ == "__main__":
    launch(demo, os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1", password=os.environ.get("SOFTMASK_PASSWORD"))
