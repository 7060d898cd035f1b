"""Take the README's pictures from a running app."""

import io
import shutil
from argparse import ArgumentParser
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

FOLDER = Path(__file__).parents[1] / "assets" / "screenshots"


def animate(page: Page, path: Path) -> None:
    """Step through the Noise tab's reverse process, and keep each frame of its player."""
    page.get_by_role("tab", name="Noise").click()
    page.get_by_role("tab", name="Reverse").click()
    player = page.locator("#reverse-player")
    scrubber = player.get_by_label("Time")
    scrubber.wait_for()
    top, lanes = (player.locator(part).bounding_box() for part in (".sm-player", ".sm-lanes"))
    if top is None or lanes is None:
        raise SystemExit("The player is not visible.")
    top["height"] = lanes["y"] + lanes["height"] + 8 - top["y"]
    frames = []
    for step in range(int(scrubber.get_attribute("max") or 0) + 1):
        scrubber.fill(str(step))
        scrubber.blur()
        frames.append(Image.open(io.BytesIO(page.screenshot(clip=top))).convert("RGB").quantize(64))
    durations = [180] * (len(frames) - 1) + [3000]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:7860")
    url = parser.parse_args().url
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 820}, reduced_motion="reduce")
        page.goto(url)
        page.wait_for_selector("#generate-player .sm-tile")
        page.locator("#generate-player").get_by_label("Time").fill("11")
        page.locator("#generate-player .sm-masked").first.focus()
        page.screenshot(path=FOLDER / "generate.png")
        page.goto(f"{url}/?content=near=The+Rice+Boat&span=1,4,PP&length=13&seed=2")
        page.wait_for_selector("#generate-verdicts .sm-verdict")
        page.locator("#generate-player").get_by_label("Time").fill("55")
        page.set_viewport_size({"width": 1280, "height": 1420})
        page.screenshot(path=FOLDER / "steering.png")
        page.goto(f"{url}/?model=english&complete=I+went+to+the+pub+and+...&seed=1")
        page.wait_for_selector("#generate-verdicts .sm-verdict")
        page.locator("#generate-player").get_by_label("Time").press("End")
        page.screenshot(path=FOLDER / "english.png", clip={"x": 0, "y": 0, "width": 1280, "height": 900})
        page.goto(f"{url}/?tab=how&model=english&step=4")
        page.wait_for_selector(".sm-guessed")
        page.screenshot(path=FOLDER / "walkthrough.png", clip={"x": 0, "y": 0, "width": 1280, "height": 690})
        page.goto(f"{url}/?model=english&seed=1")
        page.wait_for_url("**sample=1")
        animate(page, FOLDER / "reverse.gif")


if __name__ == "__main__":
    main()
