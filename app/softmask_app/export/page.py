"""A trajectory as one HTML file that plays offline."""

import base64
import hashlib

from softmask import Sample
from softmask_app.player.assets import PLAYER_SCRIPTS, REPORT_SCRIPTS, read, stylesheet
from softmask_app.player.views import playback, story


def _mounted(name: str, scripts: tuple[str, ...]) -> str:
    """Give a component's script what Gradio would."""
    return (
        f"((element, props, watch, trigger) => {{\n{read(*scripts)}\n}})(document.getElementById('{name}'), "
        f"{{ value: document.getElementById('{name}-data').textContent }}, () => {{}}, () => {{}});\n"
    )


def _data(name: str, value: str) -> str:
    """Without a `<`, nothing in the JSON can close its element."""
    escaped = value.replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}-data">{escaped}</script>'


def html(sample: Sample, t: int | None = None) -> bytes:
    script = _mounted("player", PLAYER_SCRIPTS) + _mounted("report", REPORT_SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>A softmask trajectory</title>
<style>{read("standalone.css")}{stylesheet()}</style>
<main>
<h1>A sentence coming out of noise</h1>
<div id="player">{read("player.html")}</div>
<div id="report"><div class="sm sm-report"></div></div>
</main>
{_data("player", playback(sample, start=t))}
{_data("report", story(sample))}
<script>{script}</script>
</html>
""".encode()
