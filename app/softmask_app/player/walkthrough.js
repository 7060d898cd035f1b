// The method in a few steps, on one sentence. Every number is the model's.

// `vector` has only the first of a word's `size` numbers.
function makeStripes(label, vector, size, action) {
  const row = action ? makeButton("", action, "sm-vector") : make("div", "sm-vector");
  const stripes = make("span", "sm-stripes");
  for (const value of vector) {
    const stripe = make("span", value < 0 ? "sm-below" : "");
    stripe.style.opacity = Math.min(1, Math.abs(value) / 1.6);
    stripes.append(stripe);
  }
  const numbers = vector.slice(0, 3).map((value) => value.toFixed(2).replace("-", "−"));
  row.append(make("bdi", "", label), stripes, make("span", "sm-quiet", `${numbers.join(", ")} … (${size})`));
  return row;
}

function guessColumn(cell, guess) {
  const [column, tile] = [make("div", "sm-guessed"), makeTile("span")];
  fillCell(tile, cell, false, false);
  const top = guess.candidates.slice(0, 3).map(([word, chance]) => meter(word, chance, word === guess.word ? "sm-held" : ""));
  column.append(tile, ...(guess.confidence === null && !cell.masked ? [make("span", "sm-quiet", "read, but too rare to write")] : top));
  return column;
}

function lossTable(cells, chances) {
  const losses = chances.map((chance) => (chance === null ? null : Math.abs(Math.log(Math.max(chance, 1e-30)))));
  const rows = cells.map(({ word, signal, masked }, at) => {
    const scored = losses[at] === null ? ["too rare to write", "–"] : [chances[at].toPrecision(3), losses[at].toFixed(2)];
    return [word, `${percent(signal)}${masked ? ", masked" : ""}`, ...scored];
  });
  const known = losses.filter((loss) => loss !== null);
  const mean = known.length ? `Mean loss: ${(known.reduce((a, b) => a + b) / known.length).toFixed(2)}` : "";
  return { kind: "table", caption: mean, head: ["True word", "Signal", "Its probability, p", "Loss, −ln p"], rows };
}

function mountWalkthrough(root) {
  const part = (name) => root.querySelector(`.sm-${name}`);
  const sections = [...root.querySelectorAll("[data-step]")];
  const times = [...root.querySelectorAll(".sm-when")];
  const [playForward, playReverse] = ["forward", "reverse"].map((name) => mountPlayer(part(name).firstElementChild).load);
  const offer = mountTakeaway(part("takeaway"));
  let data = null;
  let followed = 0;
  let step = 0;

  function showVectors() {
    const rows = data.embeddings.map((vector, position) => {
      const row = makeStripes(data.levels[0].cells[position].word, vector, data.size, () => follow(position));
      row.setAttribute("aria-pressed", position === followed);
      return row;
    });
    part("vectors").replaceChildren(...rows);
  }

  function follow(position) {
    followed = position;
    [...part("vectors").children].forEach((row, at) => row.setAttribute("aria-pressed", at === followed));
    showMixture();
  }

  function showMixture() {
    const cell = data.levels[part("noise").value].cells[followed];
    const [word, noise] = [data.embeddings[followed], data.noise[followed]];
    const [kept, added] = [Math.sqrt(cell.signal), Math.sqrt(1 - cell.signal)];
    const latent = word.map((value, at) => kept * value + added * noise[at]);
    part("level").textContent = `signal ${percent(cell.signal)}`;
    const rule = make("p", "sm-quiet", "The two weights are √signal and √(1 − signal).");
    const rows = [makeStripes(`${kept.toFixed(2)} × “${cell.word}”`, word, data.size), makeStripes(`+ ${added.toFixed(2)} × noise`, noise, data.size)];
    part("mixture").replaceChildren(...rows, makeStripes("= the latent", latent, data.size), rule);
    const meters = make("div", "sm-meters");
    meters.append(...cell.candidates.map(([other, chance]) => meter(other, chance, other === cell.word ? "sm-held" : "")));
    part("reading").replaceChildren(make("p", "sm-heading", "Taken alone, this latent could be:"), meters);
  }

  function showGuesses(index) {
    const { t, cells: guesses } = data.guesses[index];
    const { cells } = data.forward.find((frame) => frame.t === t);
    for (const slider of times) {
      slider.value = index;
      slider.nextElementSibling.textContent = `t = ${t}`;
    }
    part("guesses").dir = directionOf(cells.map(({ word }) => word));
    part("guesses").replaceChildren(...cells.map((cell, at) => guessColumn(cell, guesses[at])));
    fillReport(part("losses"), [lossTable(cells, data.chances[index])]);
  }

  function goTo(number) {
    step = number;
    sections.forEach((section, at) => (section.hidden = at !== step));
    [...part("steps").children].forEach((button, at) => button.setAttribute("aria-current", at === step ? "step" : false));
    part("previous").disabled = step === 0;
    part("following").hidden = step === sections.length - 1;
    part("following").textContent = `Next: ${sections[step + 1]?.dataset.step}`;
    offer({ query: `${data.query}&step=${step + 1}`, files: [] });
  }

  function turn(by) {
    goTo(step + by);
    sections[step].firstElementChild.focus({ preventScroll: true });
    if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
  }

  sections.forEach((section, at) => {
    const [heading, button] = [make("h2", "", `${at + 1}. ${section.dataset.step}`), makeButton(at + 1, () => goTo(at))];
    heading.tabIndex = -1;
    section.prepend(heading);
    button.title = button.ariaLabel = heading.textContent;
    part("steps").append(button);
  });
  part("previous").addEventListener("click", () => turn(-1));
  part("following").addEventListener("click", () => turn(1));
  part("noise").addEventListener("input", showMixture);
  for (const slider of times) slider.addEventListener("input", () => showGuesses(Number(slider.value)));

  return (value) => {
    const frames = { levels: value.levels, guesses: value.guesses, forward: value.fading.lanes[0].frames };
    data = { ...value, ...Object.fromEntries(Object.entries(frames).map(([name, some]) => [name, readFrames(some)])) };
    followed = value.followed;
    root.hidden = false;
    showVectors();
    showMixture();
    showGuesses(Number(times[0].value));
    playForward(value.fading);
    playReverse(value.rewriting);
    goTo(sections[value.step - 1] ? value.step - 1 : step);
  };
}
