// The method on one sentence: first the whole loop, and then one idea at a time. Every number is the model's.

// A number of this size has the darkest stripe.
const DARKEST_STRIPE = 1.6;
const GUESSES_SHOWN = 3;
// The guesses first show at this share of the time, where the most important words have just been hidden.
const FIRST_GUESS_TIME = 0.35;

function makeStripes(vector) {
  const stripes = make("span", "sm-stripes");
  for (const value of vector) {
    const stripe = make("span", value < 0 ? "sm-below" : "");
    stripe.style.opacity = Math.min(1, Math.abs(value) / DARKEST_STRIPE);
    stripes.append(stripe);
  }
  return stripes;
}

// `vector` has only the first of a word's `size` numbers. With an `action`, the row is a button.
function makeVectorRow(label, vector, size, action) {
  const row = action ? makeButton("", action, "sm-vector") : make("div", "sm-vector");
  const numbers = vector.slice(0, 3).map((value) => value.toFixed(2).replace("-", "−"));
  row.append(make("bdi", "", label), makeStripes(vector), make("span", "sm-quiet", `${numbers.join(", ")} … (${size})`));
  return row;
}

// Draw a position with its likeliest words. The true word is always there, if need be below them.
function makeGuessColumn(cell) {
  const tile = makeTile("span");
  fillCell(tile, cell, false, false);
  const top = cell.candidates.slice(0, GUESSES_SHOWN);
  const column = make("div", "sm-guessed");
  column.append(tile, ...top.map(([word, chance]) => meter(word, chance, word === cell.word ? "sm-held" : "")));
  if (cell.chance === null) {
    const own = make("span", "sm-quiet");
    own.append(make("b", "sm-held", cell.word), " is not in its vocabulary");
    column.append(own);
  } else if (!top.some(([word]) => word === cell.word)) {
    column.append(meter(cell.word, cell.chance, "sm-held"));
  }
  return column;
}

function lossOf(chance) {
  return chance === null ? null : Math.abs(Math.log(Math.max(chance, 1e-30)));
}

function lossTable(words) {
  const rows = words.map(({ word, signal, masked, chance, loss }) => {
    const scored = loss === null ? ["not in its vocabulary", "–"] : [chance.toPrecision(3), loss.toFixed(2)];
    return [word, `${percent(signal)}${masked ? ", hidden" : ""}`, ...scored];
  });
  const losses = words.map(({ loss }) => loss).filter((loss) => loss !== null);
  const caption = losses.length ? `Mean loss: ${meanOf(losses).toFixed(2)}` : "";
  return { kind: "table", caption, head: ["True word", "Signal", "Its probability, p", "Loss, −ln p"], rows };
}

function mountWalkthrough(root) {
  const part = (name) => root.querySelector(`.sm-${name}`);
  const say = (name, text) => (root.querySelector(`[data-says="${name}"]`).textContent = text);
  const sections = [...root.querySelectorAll("[data-step]")];
  const timeSliders = [...root.querySelectorAll(".sm-when")];
  const playLoop = mountLoop(part("loop"), turnTo);
  const playForward = mountPlayer(part("forward").firstElementChild).load;
  const playReverse = mountPlayer(part("reverse").firstElementChild).load;
  const offer = mountTakeaway(part("takeaway"));
  let data = null;
  let followed = 0; // The position of the word whose noise is shown.
  let step = 0; // The section on screen. The first is the whole loop.
  let guessTime = FIRST_GUESS_TIME;

  function showVectors() {
    const words = data.levels[0].cells.map(({ word }) => word);
    const rows = data.embeddings.map((vector, at) => makeVectorRow(words[at], vector, data.size, () => follow(at)));
    part("vectors").replaceChildren(...rows);
    say("vectors", vectorsCaption(data));
  }

  function follow(position) {
    followed = position;
    [...part("vectors").children].forEach((row, at) => row.setAttribute("aria-pressed", at === followed));
    showMixture();
  }

  function showMixture() {
    const levels = data.levels.map((frame) => frame.cells[followed]);
    const cell = levels[part("noise").value];
    const vector = data.embeddings[followed];
    const noise = data.noise[followed];
    const kept = Math.sqrt(cell.signal);
    const added = Math.sqrt(1 - cell.signal);
    const latent = vector.map((value, at) => kept * value + added * noise[at]);
    part("level").textContent = `signal ${percent(cell.signal)}`;
    part("mixture").replaceChildren(
      makeVectorRow(`${kept.toFixed(2)} × “${cell.word}”`, vector, data.size),
      makeVectorRow(`+ ${added.toFixed(2)} × noise`, noise, data.size),
      makeVectorRow("= the latent", latent, data.size),
      make("p", "sm-quiet", "The two weights are √signal and √(1 − signal)."),
    );

    const meters = make("div", "sm-meters");
    meters.append(...cell.candidates.map(([word, chance]) => meter(word, chance, word === cell.word ? "sm-held" : "")));
    part("reading").replaceChildren(make("p", "sm-heading", "Taken alone, this latent could be read as:"), meters);
    part("drawn").replaceChildren(makeBareTile(cell));
    say("mixture", mixtureCaption(cell, levels));
  }

  // Show the guesses and their losses at a `share` of the time. A long text has guesses at fewer times.
  function showGuesses(share) {
    guessTime = share;
    const last = data.guesses.length - 1;
    const index = Math.round(share * last);
    const { t, cells: guesses } = data.guesses[index];
    const { cells } = data.forward.find((frame) => frame.t === t);
    const words = cells.map((cell, at) => {
      const chance = data.chances[index][at];
      return { ...cell, candidates: guesses[at].candidates, chance, loss: lossOf(chance) };
    });
    for (const slider of timeSliders) {
      slider.max = last;
      slider.value = index;
      slider.nextElementSibling.textContent = `t = ${t}`;
    }
    part("guesses").dir = directionOf(words.map(({ word }) => word));
    part("guesses").replaceChildren(...words.map(makeGuessColumn));
    fillReport(part("losses"), [lossTable(words)]);
    say("guesses", guessesCaption(t, words));
    say("losses", lossesCaption(words));
  }

  function goTo(number) {
    step = number;
    sections.forEach((section, at) => (section.hidden = at !== step));
    [...part("steps").children].forEach((button, at) => button.setAttribute("aria-current", at === step ? "step" : false));
    part("previous").hidden = step === 0;
    part("following").hidden = step === sections.length - 1;
    part("following").textContent = `Next: ${sections[step + 1]?.dataset.step}`;
    offer({ query: step ? `${data.query}&step=${step}` : data.query, files: [] });
  }

  // Go to a section from a button that disappears with the old one, and take the keyboard's focus along.
  function turnTo(number) {
    goTo(number);
    sections[step].firstElementChild.focus({ preventScroll: true });
    if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
  }

  sections.forEach((section, at) => {
    const title = at ? `${at}. ${section.dataset.step}` : section.dataset.step;
    const heading = make("h2", "", title);
    heading.tabIndex = -1;
    section.prepend(heading);
    const button = makeButton(at || title, () => goTo(at));
    button.title = button.ariaLabel = title;
    part("steps").append(button);
  });
  part("previous").addEventListener("click", () => turnTo(step - 1));
  part("following").addEventListener("click", () => turnTo(step + 1));
  part("noise").addEventListener("input", showMixture);
  for (const slider of timeSliders) slider.addEventListener("input", () => showGuesses(slider.value / slider.max));

  return (value) => {
    data = { ...value, levels: readFrames(value.levels), guesses: readFrames(value.guesses), forward: readFrames(value.fading.lanes[0].frames) };
    root.hidden = false;
    showVectors();
    follow(value.followed);
    showGuesses(guessTime);
    playForward(value.fading);
    say("buckets", bucketsCaption(data.forward));
    playReverse(value.rewriting);
    say("rewriting", rewritingCaption(readFrames(value.rewriting.lanes[0].frames)));
    goTo(value.step && sections[value.step] ? value.step : step);
    playLoop({ ...value.loop, frames: value.rewriting.lanes[0].frames });
  };
}
