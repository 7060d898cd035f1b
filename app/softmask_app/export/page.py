"""A trajectory as one HTML file that plays offline."""

import base64
import hashlib
from collections.abc import Sequence

from softmask import Sample
from softmask_app.player import data
from softmask_app.player.assets import PLAYER_SCRIPTS, REPORT_SCRIPTS, read, stylesheet
from softmask_app.player.views import brief
from softmask_app.reel import Reel, reel_of
from softmask_app.verdicts import verdict_blocks

_START = """
const { playback, blocks } = JSON.parse(document.getElementById("data").textContent);
mountPlayer(document.querySelector(".sm-player")).load(playback);
fillReport(document.querySelector(".sm-report"), blocks);
"""


def standalone(reel: Reel, verdicts: Sequence[data.Json] = (), t: int | None = None) -> bytes:
    script = read(*PLAYER_SCRIPTS, *REPORT_SCRIPTS) + _START
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    blocks = [*verdicts, *brief(reel), data.message(reel.origin, "text")]
    # Without a `<`, nothing in the JSON can close its element.
    value = data.packed({"playback": data.playback(reel, start=t), "blocks": blocks}).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>A softmask trajectory</title>
<style>{read("standalone.css")}{stylesheet()}</style>
<main>
<h1>A sentence {"going into" if reel.lanes[0].forward else "coming out of"} noise</h1>
{read("player.html")}
<div class="sm sm-report"></div>
</main>
<script type="application/json" id="data">{value}</script>
<script>{script}</script>
</html>
""".encode()


def html(sample: Sample, t: int | None = None) -> bytes:
    return standalone(reel_of(sample), verdict_blocks(sample), t)
