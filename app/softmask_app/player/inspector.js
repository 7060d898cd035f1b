// The panel that explains one position at the current step.

function describeCell(cell, given) {
  if (given) return `“${cell.word}” was given, so noise never hides it`;
  if (cell.word === null) return "nothing is predicted here yet";
  const state = cell.masked ? `“${cell.word}”, under a mask` : `“${cell.word}”`;
  return cell.bucket ? `${state}, bucket ${cell.bucket}` : state;
}

// With an `action`, the meter is a button.
function meter(label, share, className, action) {
  const row = action ? makeButton("", action, `sm-meter ${className}`) : make("div", `sm-meter ${className}`);
  const bar = make("span", "sm-bar");
  bar.style.setProperty("--fill", share);
  row.append(make("bdi", "", label), make("span", "sm-figure", percent(share)), bar);
  return row;
}

// With `fork`, each guess that is a whole word can be chosen. An `earlier` step's guesses replace the cell's own.
// The `hint` says what a click on the word would do.
function showInspector(panel, { title, position, cell, given, hint, forward, fork, earlier }) {
  const heading = make("p", "sm-heading");
  heading.append(make("b", "", `${title ? `${title}, position` : "Position"} ${position + 1}: `), describeCell(cell, given));
  heading.append(make("span", "sm-quiet", ` · Signal is the share of the word that the noise has left. ${hint}`));
  const meters = make("div", "sm-meters");
  meters.append(meter("Signal", cell.signal, "sm-signal"));
  const guessing = earlier ? earlier.cell : cell;
  if (guessing.candidates.length) {
    const leadIn = earlier ? `Its guesses at t\u00a0=\u00a0${earlier.t}` : forward ? "Alone, what is left could be" : "The model's top guesses";
    meters.append(make("span", "sm-quiet sm-lead-in", leadIn));
  }
  for (const [word, chance] of guessing.candidates) {
    const isHeld = word === guessing.word;
    const isOffered = fork && isWholeWord(word) && (cell.masked || word !== cell.word);
    const row = meter(word, chance, isHeld ? "sm-candidate sm-held" : "sm-candidate", isOffered && (() => fork(word)));
    if (isOffered) row.setAttribute("aria-label", `Fork with “${word}”, ${percent(chance)}`);
    if (!isWholeWord(word)) row.title = "This is only a piece of a word, or a line break.";
    meters.append(row);
  }
  panel.replaceChildren(heading, ...(cell.note ? [make("p", "sm-noted", cell.note)] : []), meters);
}
