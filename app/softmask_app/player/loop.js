// The whole loop in one picture. The visitor's words flow down through it, and every cell is what the model held.

// One turn of the loop lights its stations in this order.
const LOOP_STATIONS = ["held", "latents", "network", "guesses", "kept"];
// The first turn is slow enough to follow. Later ones are quick, so that the sentence is seen to appear.
const FIRST_STATION_MILLISECONDS = 900;
const LATER_TURNS_MILLISECONDS = 14000;

// Draw a word without its bucket. Where no signal is left, the word shows under its mask only if it was just `picked`.
function makeBareTile(cell, picked = false) {
  const tile = makeTile("span");
  fillCell(tile, { ...cell, bucket: null }, false, picked);
  tile.style.removeProperty("--fit"); // These tiles are as wide as their columns.
  return tile;
}

// Return the two likeliest words at a position. If another word was drawn, it takes the second place.
function drawnAmong({ word, confidence, candidates }) {
  if (confidence === null) return [make("span", "sm-quiet", "kept")];
  const top = candidates.slice(0, 2);
  const shown = top.some(([other]) => other === word) ? top : [...top.slice(0, 1), [word, confidence]];
  return shown.map(([other, chance]) => meter(other, chance, other === word ? "sm-held" : ""));
}

// Say what one step did to the words, from the cells before it and after it.
function describeTurn(before, after) {
  const appeared = after.filter((cell, at) => !cell.masked && (before[at].masked || before[at].word !== cell.word));
  const lost = before.filter((cell, at) => !cell.masked && after[at].masked);
  const hidden = after.filter((cell) => cell.masked).length;
  const changes = [];
  if (appeared.length) changes.push(`This step brings out ${quoteWords(appeared)}.`);
  if (lost.length) changes.push(`It hides ${quoteWords(lost)} again.`);
  if (!changes.length) changes.push("No new word shows in this step.");
  return `${changes.join(" ")} ${hidden ? `${hidden} of ${countWords(after.length)} ${hidden === 1 ? "is" : "are"} still hidden.` : "No word is hidden."}`;
}

// Mount the picture, and return the function that loads a run. A click on a station's name calls `open` with its step.
function mountLoop(root, open) {
  const part = (name) => root.querySelector(`.sm-loop-${name}`);
  const station = (name) => root.querySelector(`[data-station="${name}"]`);
  let run = null;
  let turn = 0;
  let lit = 0;
  let timer = null;

  function fillStation(name, columns) {
    const cells = columns.map((nodes) => {
      const cell = make("div", "sm-loop-cell");
      cell.append(...nodes);
      return cell;
    });
    station(name).querySelector(".sm-loop-cells").replaceChildren(...cells);
  }

  function showTurn(number) {
    turn = number;
    const before = run.frames[turn].cells;
    const after = run.frames[turn + 1].cells;
    const drawn = (cells) => cells.slice(0, run.latents[turn].length);
    fillStation("held", drawn(before).map((cell) => [makeBareTile(cell)]));
    fillStation("latents", run.latents[turn].map((latent) => [latent ? makeStripes(latent) : make("span", "sm-quiet", "no noise")]));
    fillStation("guesses", drawn(after).map(drawnAmong));
    fillStation("kept", drawn(after).map((cell) => [makeBareTile(cell, true)]));
    part("turn").value = turn;
    part("count").textContent = `Step ${turn + 1} of ${run.latents.length}`;
    const isLast = turn === run.latents.length - 1;
    part("story").textContent = isLast ? `No noise is left, so the loop ends. The model wrote: ${run.text}` : describeTurn(before, after);
  }

  // While it plays, one station is lit. At rest, all are.
  function light(number) {
    lit = number;
    LOOP_STATIONS.forEach((name, at) => station(name).classList.toggle("sm-lit", timer !== null && at === lit));
    root.classList.toggle("sm-flowing", timer !== null);
    part("play").textContent = timer === null ? "Play" : "Pause";
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    light(0);
  }

  function play(number) {
    const quick = LATER_TURNS_MILLISECONDS / (run.latents.length * LOOP_STATIONS.length);
    timer = setTimeout(advance, turn === 0 ? FIRST_STATION_MILLISECONDS : Math.min(quick, FIRST_STATION_MILLISECONDS / 3));
    light(number);
  }

  function advance() {
    if (!root.offsetParent) return pause();
    if (lit < LOOP_STATIONS.length - 1) return play(lit + 1);
    if (turn === run.latents.length - 1) return pause();
    showTurn(turn + 1);
    play(0);
  }

  part("play").addEventListener("click", () => {
    if (timer !== null) return pause();
    if (turn === run.latents.length - 1) showTurn(0);
    play(0);
  });
  part("turn").addEventListener("input", () => {
    pause();
    showTurn(Number(part("turn").value));
  });
  for (const button of root.querySelectorAll("[data-opens]")) button.addEventListener("click", () => open(Number(button.dataset.opens)));

  return (value) => {
    run = { ...value, frames: readFrames(value.frames) };
    const columns = run.latents[0].length;
    const words = run.source.slice(0, columns);
    root.style.setProperty("--columns", columns);
    for (const cells of root.querySelectorAll(".sm-loop-cells")) cells.dir = directionOf(words);
    fillStation("source", words.map((word) => [make("bdi", "", word)]));
    part("cut").textContent = columns < run.source.length ? `The picture has room for the first ${columns} of your ${run.source.length} words.` : "";
    part("turn").max = run.latents.length - 1;
    pause();
    showTurn(0);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) play(0);
  };
}
