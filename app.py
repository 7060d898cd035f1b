"""Serve the app with its defaults. `softmask serve` takes options."""

from softmask_app.page import build_page, launch

demo = build_page()

if __name__ == "__main__":
    launch(demo)
