// The passes that one sentence took, beside those that GPT would take, and the same request in other numbers of steps.

const countOf = (count, one, many) => `${count} ${count === 1 ? one : many}`;

// One box for each pass, with the words that it wrote.
function makePasses(title, passes, className) {
  const boxes = make("ol", "sm-pass-list");
  for (const words of passes) {
    const box = make("li", words.length > 1 ? "sm-together" : "");
    box.append(...words.map((word) => make("bdi", "", word)));
    boxes.append(box);
  }
  const section = make("section", className);
  section.append(make("p", "sm-pass-title", title), boxes);
  return section;
}

function makeLadder(texts, current) {
  const ladder = make("dl", "sm-ladder");
  for (const [steps, text] of [...texts].sort(([a], [b]) => b - a)) {
    const className = steps === current ? "sm-current" : "";
    const sentence = make("dd", className, text);
    sentence.dir = "auto";
    ladder.append(make("dt", className, countOf(steps, "step", "steps")), sentence);
  }
  return ladder;
}

function mountPasses(root) {
  let request = null;
  const texts = new Map(); // What this request gave, by the number of steps.
  return (run) => {
    if (run.request !== request) texts.clear();
    request = run.request;
    texts.set(run.steps, run.text);
    const oneByOne = run.written.map((word) => [word]);
    root.replaceChildren(
      makePasses(`Diffusion took ${countOf(run.passes.length, "pass", "passes")}`, run.passes, "sm-by-diffusion"),
      makePasses(`GPT would need at least ${countOf(oneByOne.length, "pass", "passes")}`, oneByOne, "sm-by-gpt"),
      make("p", "sm-quiet", "Each box is one pass through the network, with the words that it settled."),
      makeLadder(texts, run.steps),
    );
  };
}

Object.assign(window.softmask, { mountPasses });
