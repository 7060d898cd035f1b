"""Take the manual's pictures from a running app, which must have the base of english."""

import io
import shutil
from argparse import ArgumentParser
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

FOLDER = Path(__file__).parents[1] / "assets" / "screenshots"
WIDTH = 1280
# The first link has to wait for the model to load.
PATIENCE_MILLISECONDS = 180_000


def open_link(page: Page, url: str, tab: str = "generate") -> Locator:
    """Open a link, wait until its own result shows, and return the player of that `tab`."""
    page.goto(url)
    if tab == "generate":
        page.wait_for_url("**sample=1*")
    player = page.locator(f"#{tab}-player")
    player.locator(".sm-tile").first.wait_for()
    return player


def save(page: Page, name: str, last: Locator) -> None:
    """Save the page from its top down to the end of the element `last`."""
    bottom = last.evaluate("element => element.getBoundingClientRect().bottom + scrollY")
    page.screenshot(path=FOLDER / name, full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 12})


def scrub(player: Locator, share: float) -> None:
    """Move a player to this share of its run."""
    scrubber = player.get_by_label("Time")
    scrubber.fill(str(round(share * int(scrubber.get_attribute("max") or 0))))
    scrubber.blur()


def animate(page: Page, player: Locator, name: str) -> None:
    """Step through a run, and save the player's frames as a GIF."""
    whole = player.locator(".sm-player").bounding_box()
    lanes = player.locator(".sm-lanes").bounding_box()
    if whole is None or lanes is None:
        raise SystemExit("The player is not visible.")
    whole["height"] = lanes["y"] + lanes["height"] + 8 - whole["y"]

    last = int(player.get_by_label("Time").get_attribute("max") or 0)
    frames = []
    for step in range(last + 1):
        scrub(player, step / last)
        frames.append(Image.open(io.BytesIO(page.screenshot(clip=whole))).convert("RGB").quantize(64))
    durations = [180] * last + [3000]
    frames[0].save(FOLDER / name, save_all=True, append_images=frames[1:], duration=durations, loop=0)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:7860")
    url = parser.parse_args().url
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1100}, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MILLISECONDS)

        player = open_link(page, f"{url}/?complete=When+I+got+home,+...&seed=1")
        scrub(player, 0.55)
        player.locator(".sm-masked").first.click()
        save(page, "generate.png", player)

        player = open_link(page, f"{url}/?complete=I+went+to+the+pub+and+...&seed=1")
        save(page, "english.png", player)

        open_link(page, f"{url}/?model=soft-mask&content=near=The+Rice+Boat&span=1,4,PP&length=13&seed=2")
        save(page, "steering.png", page.locator("#generate-verdicts"))

        player = open_link(page, f"{url}/?tab=reverse", "reverse")
        animate(page, player, "reverse.gif")


if __name__ == "__main__":
    main()
