"""The files of the components that run in the browser."""

from importlib.resources import files

from softmask_app.palette import bucket_css

PLAYER_SCRIPTS = (
    "words.js",
    "charts.js",
    "inspector.js",
    "reaching.js",
    "story.js",
    "projector.js",
    "beam.js",
    "player.js",
)
REPORT_SCRIPTS = ("syntax.js", "report.js")
_PAGE_SCRIPTS = (
    "takeaway.js",
    "stage.js",
    "claims.js",
    "rounds.js",
    "captions.js",
    "loop.js",
    "walkthrough.js",
    "page.js",
)
# These add their functions to those of page.js.
_LAYOUT_SCRIPTS = ("layout.js", "progress.js", "passes.js", "check.js")


def read(*names: str) -> str:
    return "\n".join((files("softmask_app.player") / name).read_text(encoding="utf-8") for name in names)


def stylesheet() -> str:
    return read("words.css", "player.css", "report.css", "syntax.css") + bucket_css()


def page_script() -> str:
    """The functions that the page's components call."""
    return read(*PLAYER_SCRIPTS, *REPORT_SCRIPTS, *_PAGE_SCRIPTS, *_LAYOUT_SCRIPTS)
