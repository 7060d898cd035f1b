// The player. Gradio provides element, props, watch and trigger. Playing makes no requests.

const SECONDS_A_RUN = 8;
const root = element.querySelector(".sm-player");
const part = (name) => root.querySelector(`.sm-${name}`);

let lanes = [];
let times = []; // Every lane's times, in playing order.
let forward = false;
let noising = 0; // A rewrite plays this many frames of the forward process first.
let now = 0;
let timer = null;
let inspected = null;
const picked = new Set();

function readCell([word, masked, signal, bucket, confidence, candidates]) {
  return { word, masked, signal, bucket, confidence, candidates };
}

// A lane with fewer steps than the others holds its latest frame.
function frameIndex(lane) {
  return lane.frames.findLastIndex(({ t }) => (forward ? t <= times[now] : t >= times[now]));
}

function frameOf(lane) {
  return now < noising ? (lane.noising?.[now] ?? lane.frames[0]) : lane.frames[frameIndex(lane)];
}

function renderLane(lane) {
  const index = now < noising ? 0 : frameIndex(lane);
  const fading = forward || now < noising;
  frameOf(lane).cells.forEach((cell, position) => {
    const tile = lane.tiles[position];
    const before = lane.frames[index - 1]?.cells[position];
    const given = Boolean(lane.given?.[position]);
    fillTile(tile, cell.masked ? "mask" : cell.word, cell.masked || given ? null : cell.bucket);
    tile.classList.toggle("sm-masked", cell.masked);
    tile.classList.toggle("sm-given", given);
    tile.classList.toggle("sm-revised", Boolean(before) && !before.masked && !cell.masked && before.word !== cell.word);
    tile.classList.toggle("sm-inspected", inspected?.lane === lane && inspected.position === position);
    tile.style.setProperty("--fill", fading ? cell.signal : cell.masked ? 0 : (cell.confidence ?? 0));
    tile.setAttribute("aria-description", `Position ${position + 1}: ${describeCell(cell, given)}, signal ${percent(cell.signal)}`);
  });
  lane.sentence.style.visibility = times[now] === 0 && now >= noising ? "" : "hidden";
  for (const update of lane.charts) update(index, inspected?.position ?? null);
}

function render() {
  root.dataset.t = times[now];
  part("scrubber").value = now;
  part("scrubber").setAttribute("aria-valuetext", `t = ${times[now]}`);
  part("time").textContent = `t = ${times[now]}${noising ? (now < noising ? ", noising" : ", denoising") : ""}`;
  part("time").style.width = noising ? "8.5rem" : ""; // A label that grew would move the scrubber under the pointer.
  part("play").textContent = timer === null ? "Play" : "Pause";
  lanes.forEach(renderLane);
  if (inspected) {
    const { lane, position } = inspected;
    const cell = frameOf(lane).cells[position];
    const given = lane.given?.[position];
    showInspector(part("inspector"), { title: lane.title, position, cell, given, forward: forward || (noising > 0 && now <= noising) });
  } else {
    part("inspector").replaceChildren(make("p", "sm-quiet", "Point at a word or a mask, or tab to it, to look inside."));
  }
}

function goTo(index, keepPlaying = false) {
  clearTimeout(timer);
  now = Math.max(0, Math.min(times.length - 1, index));
  const delay = (1000 * SECONDS_A_RUN) / times.length / Number(part("speed").value);
  timer = keepPlaying && now < times.length - 1 ? setTimeout(() => goTo(now + 1, true), delay) : null;
  render();
}

function togglePlay() {
  if (timer === null) goTo(now === times.length - 1 ? 0 : now, true);
  else goTo(now);
}

function renderPicks() {
  lanes[0].tiles.forEach((tile, position) => tile.setAttribute("aria-pressed", picked.has(position)));
  part("remask").disabled = picked.size === 0;
  part("picked").textContent = picked.size ? `${picked.size} picked; the rest stays.` : "Click words to mask them again.";
}

function buildLane(lane, pickable) {
  const section = make("div", "sm-lane");
  const row = make("div", "sm-tiles");
  lane.tiles = lane.frames[0].cells.map((_, position) => {
    const tile = makeTile("button");
    const inspect = () => {
      inspected = { lane, position };
      render();
    };
    // A tile keeps the width of its longest word, so that the sentence doesn't jump about.
    const shown = [...(lane.noising ?? []), ...lane.frames].map(({ cells }) => (cells[position].masked ? "" : cells[position].word));
    tile.dataset.widest = shown.reduce((a, b) => (b.length > a.length ? b : a));
    tile.type = "button";
    tile.addEventListener("pointerenter", inspect);
    tile.addEventListener("focus", inspect);
    if (pickable) {
      tile.addEventListener("click", () => {
        if (!picked.delete(position)) picked.add(position);
        renderPicks();
      });
    }
    return tile;
  });
  row.append(...lane.tiles);
  lane.sentence = make("p", "sm-sentence", lane.text ?? "");
  if (lane.title) section.append(make("p", "sm-title", lane.title));
  section.append(row, lane.sentence);
  lane.charts = lane.points ? [signalChart(section, lane), planeChart(section, lane, lanes)] : [];
  if (lane.confidence) lane.charts.push(confidenceChart(section, lane));
  if (lane.beams) lane.charts.push(beamList(section, lane));
  return section;
}

function load() {
  if (!props.value) return;
  const data = JSON.parse(props.value);
  lanes = data.lanes;
  for (const lane of lanes) for (const frame of [...(lane.noising ?? []), ...lane.frames]) frame.cells = frame.cells.map(readCell);
  forward = lanes[0].frames[0].t === 0;
  times = [...new Set(lanes.flatMap((lane) => lane.frames.map(({ t }) => t)))].sort((a, b) => (forward ? a - b : b - a));
  noising = lanes[0].noising?.length ?? 0;
  times.unshift(...(lanes[0].noising ?? []).map(({ t }) => t));
  inspected = null;
  picked.clear();

  const remark = forward ? "Bar: signal level." : "Bar: the model's confidence. Wavy line: just revised.";
  root.hidden = false;
  part("lanes").replaceChildren(...lanes.map((lane, number) => buildLane(lane, data.pickable && number === 0)));
  part("key").replaceChildren(makeLegend(data.legend, remark));
  part("rule").textContent = data.rule;
  part("scrubber").max = times.length - 1;
  part("picking").hidden = !data.pickable;
  if (data.pickable) renderPicks();
  const autoplay = data.autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  goTo(autoplay ? 0 : times.findIndex((t, index) => index >= noising && t <= data.start), autoplay);
}

part("play").addEventListener("click", togglePlay);
part("back").addEventListener("click", () => goTo(now - 1));
part("next").addEventListener("click", () => goTo(now + 1));
part("scrubber").addEventListener("input", (event) => goTo(Number(event.target.value)));
part("remask").addEventListener("click", () => trigger("remask", { positions: [...picked] }));
root.addEventListener("keydown", (event) => {
  if (event.target === part("speed") || event.altKey || event.ctrlKey || event.metaKey) return;
  const target = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: times.length - 1 }[event.key];
  if (target !== undefined) goTo(target);
  else if (event.key === " " && [root, part("scrubber")].includes(event.target)) togglePlay();
  else return;
  event.preventDefault();
});

watch("value", load);
load();
