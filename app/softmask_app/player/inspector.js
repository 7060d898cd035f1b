// The panel that explains one position at the current step.

function describeCell(cell, given) {
  if (given) return `“${cell.word}” is given, and never noised`;
  if (cell.word === null) return "nothing is predicted here yet";
  const state = cell.masked ? `“${cell.word}”, under a mask` : `“${cell.word}”`;
  return cell.bucket ? `${state}, bucket ${cell.bucket}` : state;
}

function meter(label, share, className) {
  const row = make("div", `sm-meter ${className}`);
  const bar = make("span", "sm-bar");
  bar.style.setProperty("--fill", share);
  row.append(make("bdi", "", label), make("span", "sm-figure", percent(share)), bar);
  return row;
}

function showInspector(panel, { title, position, cell, given, pinned, forward }) {
  const heading = make("p", "sm-heading");
  heading.append(make("b", "", `${title ? `${title}, position` : "Position"} ${position + 1}: `), describeCell(cell, given));
  heading.append(make("span", "sm-quiet", ` · Signal is the share of the word that the noise has left.${pinned ? " Pinned: click it again to let go." : ""}`));
  const meters = make("div", "sm-meters");
  meters.append(meter("Signal", cell.signal, "sm-signal"));
  if (cell.candidates.length) {
    meters.append(make("span", "sm-quiet sm-lead-in", forward ? "Alone, what is left could be" : "The top five guesses"));
    for (const [word, chance] of cell.candidates) {
      meters.append(meter(word, chance, word === cell.word ? "sm-candidate sm-held" : "sm-candidate"));
    }
  }
  panel.replaceChildren(heading, ...(cell.note ? [make("p", "sm-noted", cell.note)] : []), meters);
}
