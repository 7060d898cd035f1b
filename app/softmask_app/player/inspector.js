// The panel that explains one position at the current step.

function describeCell(cell, given) {
  if (given) return `“${cell.word}” is given, and never noised`;
  if (cell.word === null) return "nothing is predicted here yet";
  const state = cell.masked ? `“${cell.word}”, under a mask` : `“${cell.word}”`;
  return `${state}, bucket ${cell.bucket}`;
}

function meter(label, share, className) {
  const row = make("div", `sm-meter ${className}`);
  const bar = make("span", "sm-bar");
  bar.style.setProperty("--fill", share);
  row.append(make("bdi", "", label), make("span", "sm-figure", percent(share)), bar);
  return row;
}

function showInspector(panel, { title, position, cell, given, forward }) {
  const heading = make("p", "sm-heading");
  heading.append(make("b", "", `${title ? `${title}, position` : "Position"} ${position + 1}: `), describeCell(cell, given));
  const meters = make("div", "sm-meters");
  meters.append(meter("Signal", cell.signal, "sm-signal"));
  if (cell.candidates.length) {
    meters.append(make("span", "sm-quiet sm-lead-in", forward ? "Alone, this latent could be" : "Top five candidates"));
    for (const [word, chance] of cell.candidates) {
      meters.append(meter(word, chance, word === cell.word ? "sm-candidate sm-held" : "sm-candidate"));
    }
  }
  panel.replaceChildren(heading, meters);
}
