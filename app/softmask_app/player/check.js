// A visitor's own text, in which each doubted word is a button that offers replacements.

function chanceOf(probability) {
  return probability < 0.001 ? "under 0.1%" : `${(100 * probability).toFixed(probability < 0.1 ? 1 : 0)}%`;
}

// A segment is a word with its reading, or the plain text between two words.
const typedIn = (segment) => segment.word ?? segment;

function withReplacement(segments, at, word) {
  const before = segments.slice(0, at).map(typedIn).join("");
  const after = segments.slice(at + 1).map(typedIn).join("");
  // A word in the place of a mark or of an ending such as "'s" must not run into its neighbours.
  const letter = /[\p{L}\p{N}]/u;
  const joined = (left, right) => letter.test(left.slice(-1)) && letter.test(right.slice(0, 1)) && !/^n['’]t/.test(right);
  return `${before}${joined(before, word) ? " " : ""}${word}${joined(word, after) ? " " : ""}${after}`;
}

function mountCheck(root, take) {
  let checked = null;
  let tookOne = false;
  const earlier = []; // The texts before each replacement.
  const offers = make("div", "sm-offers");

  function send(text) {
    tookOne = true;
    take({ text, model: checked.model });
  }

  function offer(at, button) {
    const { segments } = checked;
    const { word, probability, replacements } = segments[at];
    for (const other of root.querySelectorAll(".sm-doubted")) other.setAttribute("aria-expanded", other === button);
    const choices = replacements.map(([replacement, chance]) => {
      const choice = makeButton("", () => {
        earlier.push(segments.map(typedIn).join(""));
        send(withReplacement(segments, at, replacement));
      });
      choice.append(make("bdi", "", replacement), " ", make("span", "sm-quiet", chanceOf(chance)));
      return choice;
    });
    const advice = choices.length ? "Choose a word to put in its place:" : "It has no other word to offer.";
    offers.replaceChildren(make("p", "", `The model gives “${word}” ${chanceOf(probability)} here. ${advice}`), ...choices);
  }

  function makeSegment(segment, at) {
    if (!segment.doubted) return typedIn(segment);
    return makeButton(segment.word, ({ currentTarget }) => offer(at, currentTarget), "sm-doubted");
  }

  return (value) => {
    checked = value;
    if (!tookOne) earlier.length = 0;
    const text = make("p", "sm-checked");
    text.dir = "auto";
    text.append(...value.segments.map(makeSegment));
    const doubted = text.querySelectorAll("button");
    const finding = make("p", "sm-finding", `The model doubts ${doubted.length ? countOf(doubted.length, "word", "words") : "no word"}.`);
    finding.setAttribute("role", "status");
    finding.tabIndex = -1;
    const undo = makeButton("Undo", () => send(earlier.pop()));
    undo.hidden = !earlier.length;
    offers.replaceChildren();
    root.replaceChildren(...value.remarks.map(makeMessage), text, finding, offers, undo);
    doubted[0]?.click();
    // The button that was pressed is gone, so the keyboard goes on from the next doubt.
    if (tookOne) (doubted[0] ?? finding).focus({ preventScroll: true });
    tookOne = false;
  };
}

Object.assign(window.softmask, { mountCheck });
