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

// With `remask`, words can be picked, and it is given their positions. With a `server`, as `mountReaching` takes it,
// the inspector can change a run. It returns `load`, `extend` for more frames of a live run, `moment`, which says what
// is on screen, and `explain`, which asks why a word was written.
function mountPlayer(root, remask, server) {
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
  let looked = []; // What the inspector was last drawn from.
  const projector = mountProjector(root);
  const reaching = server ? mountReaching(part("reaching"), server, projector.fit) : null;

  // A lane with fewer steps than the others holds its latest frame.
  const frameIndex = (lane) => Math.max(0, lane.frames.findLastIndex(({ t }) => (forward ? t <= times[now] : t >= times[now])));
  const frameOf = (lane) => (now < noising ? (lane.noising[now] ?? lane.frames[0]) : lane.frames[frameIndex(lane)]);
  const isInspected = (lane, position) => inspected?.lane === lane && inspected.position === position;
  const stepOf = (lane) => (now < noising ? 0 : frameIndex(lane));
  const canReach = (lane) => Boolean(reaching) && lane.steps > 0 && !live;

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
    const index = stepOf(lane);
    const fading = forward || now < noising;
    const { cells, layout } = frameOf(lane);
    if (layout !== lane.layout) arrange(lane, frameOf(lane));
    const earlier = lane.frames[index - 1]?.cells;
    const differing = new Set(now < noising ? [] : lane.differing?.[frameOf(lane).t]);
    cells.forEach((cell, position) => {
      const tile = lane.tiles[position];
      const before = earlier?.length === cells.length && earlier[position];
      const given = Boolean(layout.given[position]);
      fillCell(tile, cell, given, !fading && index > 0);
      tile.classList.toggle("sm-revised", Boolean(before) && !before.masked && !cell.masked && before.word !== cell.word);
      if (lane.leftToRight && cell.masked) tile.firstChild.textContent = "";
      tile.classList.toggle("sm-unwritten", Boolean(lane.leftToRight) && cell.masked);
      tile.classList.toggle("sm-differs", differing.has(position));
      tile.classList.toggle("sm-chosen", now >= noising && Boolean(lane.forks?.some(([step, at]) => at === position && step <= index)));
      tile.classList.toggle("sm-inspected", isInspected(lane, position));
      tile.classList.toggle("sm-struck", lane === lanes[0] && Boolean(picked?.has(position)));
      tile.setAttribute("aria-pressed", picked && lane === lanes[0] ? picked.has(position) : pinned && isInspected(lane, position));
      tile.style.setProperty("--fill", fading ? cell.signal : cell.masked ? 0 : (cell.confidence ?? 0));
      const unlike = differing.has(position) ? ", differs from the other run" : "";
      tile.setAttribute("aria-description", `Position ${position + 1}: ${describeCell(cell, given)}, signal ${percent(cell.signal)}${unlike}`);
    });
    lane.sentence.style.visibility = times[now] === 0 && now >= noising ? "" : "hidden";
    lane.note.textContent = noteOf(lane);
    lane.caption.textContent = laneCaption(lane, lanes, frameOf(lane), times[now]);
    for (const update of lane.charts) update(index, inspected?.position ?? null);
  }

  // Once no step is left, a fork could change nothing else. So it goes back to where a word first showed there.
  function forkStep(lane, position) {
    if (stepOf(lane) < lane.steps) return stepOf(lane);
    const first = lane.frames.findIndex(({ cells }, step) => step > 0 && !cells[position].masked);
    return Math.min(first < 0 ? lane.steps : first, lane.steps - 1);
  }

  function placeOf({ lane, position }) {
    const cell = frameOf(lane).cells[position];
    const isWritten = now >= noising && !cell.masked && cell.confidence !== null && !lane.tiles[position].matches(".sm-chosen");
    const step = forkStep(lane, position);
    const place = { lane: lanes.indexOf(lane), step: stepOf(lane), position };
    return { ...place, word: isWritten ? cell.word : null, forkStep: step, forkTime: lane.frames[step].t };
  }

  function renderInspector() {
    const { lane, position } = inspected ?? {};
    const cell = lane && frameOf(lane).cells[position];
    const given = Boolean(lane?.layout.given[position]);
    const isOpen = Boolean(lane) && canReach(lane) && !given;
    root.classList.toggle("sm-pinned", pinned);
    const place = pinned && isOpen ? placeOf(inspected) : null;
    reaching?.offer(place);

    // A button that is drawn anew loses a click that has begun, so the same contents stay.
    const sources = [lanes, lane, position, cell, pinned, live, place?.forkStep];
    if (sources.every((source, at) => source === looked[at])) return;
    looked = sources;
    if (!lane) {
      const more = lanes.some(canReach) ? "Click or tap a word or a mask to change it, forbid it, or ask why it is there." : "Point at a word or a mask to look inside, and click it to keep it in view.";
      part("looking").replaceChildren(make("p", lanes.some(canReach) ? "" : "sm-quiet", more));
      return;
    }
    const hint = pinned ? "" : isOpen ? "Click it to change it, forbid it, or ask why." : "Click it to keep it in view.";
    const fork = place && reaching.fork;
    // The guesses on offer are those of the step at which the fork would begin.
    const earlier = place && place.forkStep !== place.step && { t: place.forkTime, cell: lane.frames[place.forkStep].cells[position] };
    const fading = forward || (noising > 0 && now <= noising);
    const title = lane.differing ? (lane === lanes[0] ? "New run" : "Earlier run") : lane.title;
    keepingFocus(() => showInspector(part("looking"), { title, position, cell, given, hint, fork, earlier, forward: fading }));
  }

  // If a change takes away the element that has the keyboard's focus, the player itself takes the focus.
  function keepingFocus(change) {
    const focused = root.contains(document.activeElement) && document.activeElement;
    change();
    if (focused && focused !== root && (!focused.offsetParent || focused.disabled)) root.focus({ preventScroll: true });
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
    part("story").textContent = note || story(lanes, frameOf(lanes[0]), forward || now < noising, times[now]);
    part("story").classList.toggle("sm-noted", Boolean(note));
    lanes.forEach(renderLane);
    renderInspector();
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

  // Keep a position in the inspector. A run that can be changed pauses there.
  function pin(lane, position) {
    inspected = { lane, position };
    pinned = true;
    if (canReach(lane)) goTo(now);
    else render();
    projector.fit();
  }

  function unpin() {
    const tile = inspected.lane.tiles[inspected.position];
    if (part("inspector").contains(document.activeElement)) tile.focus({ preventScroll: true });
    pinned = false;
    render();
    projector.fit();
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
    tile.addEventListener("click", (event) => {
      if (picked && lane === lanes[0]) {
        if (!picked.delete(position)) picked.add(position);
        render();
      } else if (pinned && isInspected(lane, position)) {
        unpin();
      } else {
        pin(lane, position);
        if (!canReach(lane)) return;
        const byKeyboard = event.detail === 0;
        if (byKeyboard) part("inspector").focus({ preventScroll: true });
        part("inspector").scrollIntoView({ block: "nearest" });
      }
    });
    return tile;
  }

  // A tile keeps the width of its longest word, so that the sentence doesn't jump about. Two futures line up.
  function widenTiles(lane) {
    const frames = (lane.differing ? lanes : [lane]).flatMap((one) => [...one.noising, ...one.frames]);
    const alike = frames.filter(({ cells }) => cells.length === lane.tiles.length);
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
    lane.caption = make("p", "sm-caption sm-quiet");
    const head = make("div", "sm-head");
    if (lane.title) head.append(make("p", "sm-title", lane.title));
    if (lanes.length > 1) head.append(lane.caption);
    words.append(...(head.hasChildNodes() ? [head] : []), row, folded(lane));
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
  part("unpin").addEventListener("click", unpin);
  part("remask").addEventListener("click", () => remask([...picked]));
  part("pick").addEventListener("click", () => {
    picked = picked ? null : new Set();
    goTo(times.length - 1);
  });
  root.addEventListener("keydown", (event) => {
    const isTyping = event.target === part("speed") || event.target === part("typed");
    if ((isTyping && event.key !== "Escape") || event.altKey || event.ctrlKey || event.metaKey) return;
    const target = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: times.length - 1 }[event.key];
    // On the projector, Space plays whichever button was pressed last, except for those of the inspector.
    const spacePlays = projector.isOn() ? !event.target.matches(".sm-inspector button") : [root, part("scrubber")].includes(event.target);
    if (target !== undefined) keepingFocus(() => goTo(target));
    else if (event.key === " " && spacePlays) togglePlay();
    else if (event.key === "Escape" && pinned && !projector.isOn()) unpin();
    else if (event.key === "Escape") projector.leave();
    else return;
    event.preventDefault();
  });

  // With `resume`, the data takes the place of a live run, and goes on from its time, playing or paused as that was.
  // It plays from the time `from`, if it has one.
  function load(data) {
    const reached = times[now];
    live = Boolean(data.live);
    lanes = data.lanes.map((lane) => ({ ...lane, frames: readFrames(lane.frames, lane.layout), noising: readFrames(lane.noising, lane.layout) }));
    forward = !live && lanes[0].frames[0].t === 0;
    times = [...new Set(lanes.flatMap((lane) => lane.frames.map(({ t }) => t)))].sort((a, b) => (forward ? a - b : b - a));
    noising = lanes[0].noising.length;
    times.unshift(...lanes[0].noising.map(({ t }) => t));
    [inspected, pinned, picked] = [null, false, null];
    reaching?.reset();

    const bar = forward ? "A word's bar is its signal: the share of it that the noise has left." : "A word's bar is the model's confidence in it, and a wavy line means that it just changed.";
    root.hidden = false;
    part("lanes").replaceChildren(...lanes.map(buildLane));
    root.classList.toggle("sm-futures", Boolean(lanes[0].differing));
    root.classList.toggle("sm-crowded", lanes.length > 2);
    root.classList.toggle("sm-mixed", lanes.some((lane) => lane.leftToRight));
    part("outcome").textContent = data.outcome ? `${data.outcome} A word with ≠ differs between the two runs.` : "";
    part("key").replaceChildren(makeLegend(data.legend, bar));
    part("rule").textContent = data.rule;
    part("picking").hidden = !remask;
    part("pick").disabled = live;
    const indexAt = (time) => times.findIndex((t, index) => index >= noising && t <= time);
    const autoplay = data.autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (data.resume) goTo(indexAt(reached), playing);
    else if (autoplay) goTo(data.from === undefined ? 0 : indexAt(data.from), true);
    else goTo(indexAt(data.start));
    projector.fit();
  }

  function extend(frames) {
    const added = readFrames(frames, lanes[0].frames.at(-1).layout);
    lanes[0].frames.push(...added);
    times.push(...added.map(({ t }) => t));
    widenTiles(lanes[0]);
    planNextFrame();
    render();
    projector.fit();
  }

  // It returns whether the run has that place.
  function explain({ lane, step, position }) {
    const frame = lanes[lane]?.frames[step];
    if (!frame?.cells[position] || !canReach(lanes[lane])) return false;
    goTo(times.indexOf(frame.t, noising));
    pin(lanes[lane], position);
    if (!placeOf(inspected).word) return false;
    reaching.askWhy();
    return true;
  }

  return {
    load: (data) => keepingFocus(() => load(data)),
    extend,
    explain,
    moment: () => ({ t: times[now], noising: now < noising }),
  };
}
