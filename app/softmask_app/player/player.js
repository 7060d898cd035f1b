// The player. Playing makes no requests.

const SECONDS_A_RUN = 8;
// A run of few steps ends sooner, rather than crawl.
const MOST_SECONDS_A_FRAME = 1 / 3;
// A frame with a note stays for as long as that takes to read.
const LEAST_READING_SECONDS = 1.5;
const CHARACTERS_A_SECOND = 25;

function readCell([word, masked, signal, bucket, confidence, candidates, note]) {
  return { word, masked, signal, bucket, confidence, candidates, note };
}

// A cell is null where it is the same as in the frame before. Only a live run's frames change the `layout`.
function readFrames(frames, layout) {
  let cells = [];
  return frames.map((frame) => {
    cells = frame.cells.map((cell, position) => (cell ? readCell(cell) : cells[position]));
    if (frame.layout && JSON.stringify(frame.layout) !== JSON.stringify(layout)) layout = frame.layout;
    return { t: frame.t, cells, note: frame.note, layout };
  });
}

// What is going on at this point of the run, for someone who has never seen it.
function story(fading, t, cells) {
  const hidden = cells.filter((cell) => cell.masked).length;
  const count = `${hidden} of ${cells.length} ${hidden === 1 ? "is" : "are"} hidden.`;
  if (fading) return t ? `t says how much noise has been added, up to 500. A word blurs as noise drowns it: ${count}` : "At t = 0 there is no noise. Play, and see it rise.";
  if (!t) return "At t = 0 no noise is left. Play it again, or drag the slider back into the noise.";
  return `t is how much noise is left, so it counts down. At each step the model guesses every word, and keeps a little more of its guess: ${count}`;
}

// With `remask`, words can be picked, and it is given their positions.
// It returns `load`, `extend` for more frames of a live run, and `moment`, which says what is on screen.
function mountPlayer(root, remask) {
  const part = (name) => root.querySelector(`.sm-${name}`);
  let lanes = [];
  let times = []; // Every lane's times, in playing order.
  let forward = false;
  let noising = 0; // A rewrite plays this many frames of the forward process first.
  let now = 0;
  let live = false; // Whether more frames are to come.
  let playing = false; // A live run that has caught up is still playing, but has no timer.
  let timer = null;
  let shownSince = 0;
  let inspected = null;
  let pinned = false;
  let picked = null; // A set, while the visitor is picking.

  // A lane with fewer steps than the others holds its latest frame.
  const frameIndex = (lane) => Math.max(0, lane.frames.findLastIndex(({ t }) => (forward ? t <= times[now] : t >= times[now])));
  const frameOf = (lane) => (now < noising ? (lane.noising[now] ?? lane.frames[0]) : lane.frames[frameIndex(lane)]);
  const isInspected = (lane, position) => inspected?.lane === lane && inspected.position === position;

  // What a lane's frame of this moment has to say, such as what a second look did.
  const noteOf = (lane) => (frameOf(lane).t === times[now] && frameOf(lane).note) || "";

  // The length of a live run is told from its steps so far, since t falls evenly to 0.
  function frameCount() {
    const fallen = times[0] - times.at(-1);
    return live && fallen ? 1 + Math.round(((times.length - 1) * times[0]) / fallen) : times.length;
  }

  function secondsToHold() {
    const characters = lanes.map(noteOf).join("").length;
    if (characters) return Math.max(LEAST_READING_SECONDS, characters / CHARACTERS_A_SECOND);
    return Math.min(MOST_SECONDS_A_FRAME, SECONDS_A_RUN / frameCount());
  }

  function renderLane(lane) {
    const index = now < noising ? 0 : frameIndex(lane);
    const fading = forward || now < noising;
    const { cells, layout } = frameOf(lane);
    if (layout !== lane.layout) arrange(lane, frameOf(lane));
    const earlier = lane.frames[index - 1]?.cells;
    cells.forEach((cell, position) => {
      const tile = lane.tiles[position];
      const before = earlier?.length === cells.length && earlier[position];
      const given = Boolean(layout.given[position]);
      fillCell(tile, cell, given, !fading && index > 0);
      tile.classList.toggle("sm-revised", Boolean(before) && !before.masked && !cell.masked && before.word !== cell.word);
      tile.classList.toggle("sm-inspected", isInspected(lane, position));
      tile.classList.toggle("sm-struck", lane === lanes[0] && Boolean(picked?.has(position)));
      tile.setAttribute("aria-pressed", picked && lane === lanes[0] ? picked.has(position) : pinned && isInspected(lane, position));
      tile.style.setProperty("--fill", fading ? cell.signal : cell.masked ? 0 : (cell.confidence ?? 0));
      tile.setAttribute("aria-description", `Position ${position + 1}: ${describeCell(cell, given)}, signal ${percent(cell.signal)}`);
    });
    lane.sentence.style.visibility = times[now] === 0 && now >= noising ? "" : "hidden";
    lane.note.textContent = noteOf(lane);
    for (const update of lane.charts) update(index, inspected?.position ?? null);
  }

  function render() {
    root.dataset.t = times[now];
    part("scrubber").max = Math.max(frameCount() - 1, Number(live));
    part("scrubber").value = now;
    part("scrubber").setAttribute("aria-valuetext", `t = ${times[now]}`);
    part("time").textContent = `t = ${times[now]}${noising ? (now < noising ? ", noising" : ", denoising") : ""}`;
    part("time").style.width = noising ? "9.5em" : ""; // A label that grew would move the scrubber under the pointer.
    part("play").textContent = playing ? "Pause" : "Play";
    const note = lanes.length === 1 ? noteOf(lanes[0]) : ""; // Of several lanes, each shows its own.
    part("story").textContent = note || story(forward || now < noising, times[now], lanes.flatMap((lane) => frameOf(lane).cells));
    part("story").classList.toggle("sm-noted", Boolean(note));
    lanes.forEach(renderLane);
    if (inspected) {
      const { lane, position } = inspected;
      const about = { title: lane.title, position, cell: frameOf(lane).cells[position], given: lane.layout.given[position] };
      showInspector(part("inspector"), { ...about, pinned, forward: forward || (noising > 0 && now <= noising) });
    } else {
      part("inspector").replaceChildren(make("p", "sm-quiet", "Point at a word or a mask to look inside, and click it to keep it in view."));
    }
    part("pick").setAttribute("aria-pressed", Boolean(picked));
    part("remask").hidden = !picked;
    part("remask").disabled = !picked?.size;
    part("picked").textContent = !picked ? "" : picked.size ? `${picked.size} picked; the rest stays.` : "Click the words to mask again.";
  }

  function planNextFrame() {
    clearTimeout(timer);
    if (!playing || now === times.length - 1) return;
    const due = shownSince + (1000 * secondsToHold()) / Number(part("speed").value);
    timer = setTimeout(() => goTo(now + 1, true), due - performance.now());
  }

  function goTo(index, keepPlaying = false) {
    now = Math.max(0, Math.min(times.length - 1, index));
    playing = keepPlaying && (live || now < times.length - 1);
    shownSince = performance.now();
    planNextFrame();
    render();
  }

  function togglePlay() {
    const ended = !live && now === times.length - 1;
    goTo(ended && !playing ? 0 : now, !playing);
  }

  function project(on) {
    root.classList.toggle("sm-projecting", on);
    part("project").textContent = on ? "Leave" : "Projector";
    if (on) root.requestFullscreen?.().catch(() => {}); // Where it is refused, the player fills the window.
    else if (document.fullscreenElement === root) document.exitFullscreen();
  }

  function buildTile(lane, position) {
    const tile = makeTile("button");
    const inspect = () => {
      if (!pinned) inspected = { lane, position };
      render();
    };
    tile.type = "button";
    tile.addEventListener("pointerenter", inspect);
    tile.addEventListener("focus", inspect);
    tile.addEventListener("click", () => {
      if (picked && lane === lanes[0]) {
        if (!picked.delete(position)) picked.add(position);
      } else {
        pinned = !(pinned && isInspected(lane, position));
        inspected = { lane, position };
      }
      render();
    });
    return tile;
  }

  // A tile keeps the width of its longest word, so that the sentence doesn't jump about.
  function widenTiles(lane) {
    const alike = [...lane.noising, ...lane.frames].filter(({ cells }) => cells.length === lane.tiles.length);
    lane.tiles.forEach((tile, position) => {
      const shown = alike.map(({ cells }) => (cells[position].masked ? "" : cells[position].word));
      tile.dataset.widest = shown.reduce((a, b) => (b.length > a.length ? b : a));
    });
  }

  // Give a lane the tiles of this frame. Their number changes in a live run, as pieces join into words.
  function arrange(lane, { cells, layout }) {
    if (inspected?.lane === lane && cells.length !== lane.tiles.length) [inspected, pinned] = [null, false];
    lane.layout = layout;
    lane.tiles = cells.map((_, position) => lane.tiles[position] ?? buildTile(lane, position));
    widenTiles(lane);
    lane.row.replaceChildren();
    layOut(lane.row, lane.tiles, layout);
  }

  // A long text already reads as a paragraph, so its plain copy is put away.
  function folded({ layout, text, sentence }) {
    if (!layout.long || !text) return sentence;
    const fold = make("details", "sm-plain");
    fold.append(make("summary", "sm-quiet", "The finished text, to copy"), sentence);
    return fold;
  }

  function buildLane(lane) {
    const [section, words, figures, row] = ["lane", "words", "figures", "tiles"].map((name) => make("div", `sm-${name}`));
    lane.row = row;
    lane.tiles = [];
    arrange(lane, lane.frames[0]);
    lane.sentence = make("p", "sm-sentence", lane.text);
    row.dir = lane.sentence.dir = directionOf(lane.frames.at(-1).cells.map(({ word }) => word));
    words.append(...(lane.title ? [make("p", "sm-title", lane.title)] : []), row, folded(lane));
    lane.note = make("p", "sm-lane-note");
    if (lanes.length > 1 && lane.frames.some(({ note }) => note)) words.append(lane.note);
    if (lanes.length > 1) figures.dataset.title = lane.title;
    lane.charts = lane.points ? [signalChart(figures, lane), planeChart(figures, lane, lanes)] : [];
    if (lane.confidence) lane.charts.push(confidenceChart(figures, lane));
    if (lane.beams) lane.charts.push(beamList(figures, lane));
    section.append(words, figures);
    return section;
  }

  part("play").addEventListener("click", togglePlay);
  part("back").addEventListener("click", () => goTo(now - 1));
  part("next").addEventListener("click", () => goTo(now + 1));
  part("scrubber").addEventListener("input", (event) => goTo(Number(event.target.value)));
  part("project").addEventListener("click", () => project(!root.classList.contains("sm-projecting")));
  part("remask").addEventListener("click", () => remask([...picked]));
  part("pick").addEventListener("click", () => {
    picked = picked ? null : new Set();
    goTo(times.length - 1);
  });
  root.addEventListener("fullscreenchange", () => document.fullscreenElement || project(false));
  root.addEventListener("keydown", (event) => {
    if (event.target === part("speed") || event.altKey || event.ctrlKey || event.metaKey) return;
    const target = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: times.length - 1 }[event.key];
    if (target !== undefined) goTo(target);
    else if (event.key === " " && [root, part("scrubber")].includes(event.target)) togglePlay();
    else if (event.key === "Escape") project(false);
    else return;
    event.preventDefault();
  });

  // With `resume`, the data takes the place of a live run, and goes on from its time, playing or paused as that was.
  function load(data) {
    const reached = times[now];
    live = Boolean(data.live);
    lanes = data.lanes.map((lane) => ({ ...lane, frames: readFrames(lane.frames, lane.layout), noising: readFrames(lane.noising, lane.layout) }));
    forward = !live && lanes[0].frames[0].t === 0;
    times = [...new Set(lanes.flatMap((lane) => lane.frames.map(({ t }) => t)))].sort((a, b) => (forward ? a - b : b - a));
    noising = lanes[0].noising.length;
    times.unshift(...lanes[0].noising.map(({ t }) => t));
    [inspected, pinned, picked] = [null, false, null];

    const bar = forward ? "A word's bar is its signal: the share of it that the noise has left." : "A word's bar is the model's confidence in it, and a wavy line means that it just changed.";
    root.hidden = false;
    part("lanes").replaceChildren(...lanes.map(buildLane));
    root.style.setProperty("--crowd", Math.sqrt(24 + 2 * lanes.length * lanes[0].frames[0].cells.length));
    part("key").replaceChildren(makeLegend(data.legend, bar));
    part("rule").textContent = data.rule;
    part("picking").hidden = !remask;
    part("pick").disabled = live;
    const indexAt = (time) => times.findIndex((t, index) => index >= noising && t <= time);
    const autoplay = data.autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (data.resume) goTo(indexAt(reached), playing);
    else goTo(autoplay ? 0 : indexAt(data.start), autoplay);
  }

  function extend(frames) {
    const added = readFrames(frames, lanes[0].frames.at(-1).layout);
    lanes[0].frames.push(...added);
    times.push(...added.map(({ t }) => t));
    widenTiles(lanes[0]);
    planNextFrame();
    render();
  }

  return { load, extend, moment: () => ({ t: times[now], noising: now < noising }) };
}
