// The part of the inspector that reaches into a run: fork it, forbid a word, or ask why a word was written.

// A candidate that goes on with the word before it, or that is a line break, is only a piece of a word.
function isWholeWord(candidate) {
  return !/^-.|↵|^\s*$/u.test(candidate);
}

// A small chance keeps its first digits, since the comparison is the point.
function finePercent(share) {
  if (share >= 0.095) return percent(share);
  return share < 0.00001 ? "<0.001%" : `${Number((100 * share).toPrecision(2))}%`;
}

// The text as the model saw it, with a box in the word's place, and the words that mattered highlighted.
function contextLine({ context, position, influences }) {
  const line = make("p", "sm-context");
  const listed = new Set(influences.map(([at]) => at));
  context.forEach((word, at) => {
    if (at === position) line.append(make("b", "sm-here", "?"), " ");
    else if (word === null) line.append(make("span", "sm-quiet", "mask"), " ");
    else line.append(make(listed.has(at) ? "mark" : "bdi", "", word), " ");
  });
  line.dir = directionOf(context);
  return line;
}

function showWhy(panel, why) {
  const { word, t, chance, influences, remark, effects } = why;
  const largest = Math.max(chance, ...influences.map(([, , without]) => without));
  const row = (label, share, verdict) => {
    const [line, bar] = [make("li"), make("span", "sm-bar")];
    bar.style.setProperty("--fill", share / largest);
    line.append(make("bdi", "", label), bar, make("span", "sm-figure", finePercent(share)), make("span", "sm-quiet", verdict));
    return line;
  };
  const chances = make("ul", "sm-chances");
  chances.append(row("As it stood", chance, ""));
  for (const [, other, without] of influences) {
    chances.append(row(`With “${other}” hidden`, without, without < chance ? "so it helped" : "so it spoke against"));
  }
  panel.replaceChildren(
    make("p", "sm-heading", `Why “${word}”? It appeared at t = ${t}, when the text stood like this:`),
    contextLine(why),
    make("p", "", `The chance that the model gives “${word}” there:`),
    chances,
    ...[remark, ...effects].filter(Boolean).map((text) => make("p", "", text)),
  );
}

// The `server` has `fork`, `forbid` and `why`, which each take a place in the run, and `stop`. It is told when an
// answer to "why" is `explained` on screen, and when none is any more. `resized` is called when the panel changes.
function mountReaching(root, server, resized) {
  const part = (name) => root.querySelector(`.sm-${name}`);
  let place = null; // The lane, step and position of the pinned word, and what can be done with it.
  let questions = 0; // An answer is shown only if no later question was asked.
  let busy = false;

  function say(text, kind = "note") {
    const message = make("p", `sm-${kind}`, text);
    message.setAttribute("role", kind === "error" ? "alert" : "status");
    if (busy) message.append(" ", makeButton("Stop", server.stop));
    part("said").replaceChildren(message);
    message.scrollIntoView({ block: "nearest" });
    resized();
  }

  function clearWhy() {
    if (!part("why").hasChildNodes()) return;
    part("why").replaceChildren();
    server.explained(null);
  }

  // Ask the server. While it works the run stays on screen, and so it does after an error.
  async function ask(doing, request) {
    if (busy) server.stop();
    const turn = ++questions;
    busy = true;
    say(`${doing} If others asked first, it waits for its turn.`);
    const outcome = await request().catch((error) => error);
    if (turn !== questions) return null;
    busy = false;
    if (part("said").contains(document.activeElement)) root.closest(".sm-inspector").focus({ preventScroll: true });
    part("said").replaceChildren();
    if (!(outcome instanceof Error)) return outcome;
    say(`${outcome.message} The run on screen is unchanged.`, "error");
    return null;
  }

  function fork(word) {
    const { lane, forkStep, position } = place;
    ask(`Forking with “${word}”.`, () => server.fork({ lane, step: forkStep, position, word }));
  }

  async function askWhy() {
    const { lane, step, position, word } = place;
    const why = await ask(`Hiding the words around “${word}”, one at a time.`, () => server.why({ lane, step, position }));
    if (!why || place?.lane !== lane || place.position !== position || place.word !== word) return;
    showWhy(part("why"), why);
    server.explained({ lane, step, position });
    resized();
    part("why").scrollIntoView({ block: "nearest" });
  }

  part("forking").addEventListener("submit", (event) => {
    event.preventDefault();
    const word = part("typed").value.trim();
    if (word) fork(word);
    else say("Type a word to put here, or choose one of the guesses above.", "error");
  });
  part("forbid").addEventListener("click", () => {
    const { lane, word } = place;
    ask(`Writing it again without “${word}”.`, () => server.forbid({ lane, word }));
  });
  part("ask-why").addEventListener("click", askWhy);

  // Show what can be done at a place, or nothing if it is null.
  function offer(next) {
    const moved = next?.lane !== place?.lane || next?.position !== place?.position;
    if (moved || next?.word !== place?.word) clearWhy();
    if (moved) part("typed").value = "";
    if (moved && !busy) part("said").replaceChildren();
    place = next;
    part("actions").hidden = !place;
    if (!place) return;
    part("forbid").hidden = part("ask-why").hidden = !place.word;
    part("forbid").textContent = `Forbid “${place.word}”`;
    part("fork-hint").textContent =
      place.forkStep === place.step
        ? "Choose a guess or type a word. The run goes on from this step with it: that is a fork."
        : `Choose a guess or type a word. The run goes back to t = ${place.forkTime} and on from there with it: that is a fork.`;
  }

  // Another run has taken the screen, so no answer about the last one is wanted.
  function reset() {
    questions += 1;
    busy = false;
    part("said").replaceChildren();
    offer(null);
  }

  return { offer, reset, fork, askWhy };
}
