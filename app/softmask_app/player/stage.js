// A whole result. It holds every sample, and asks the server only to draw or export the one that it sends.
// While a run is being computed, its frames take the player, and all that belongs to the held result is put away.

// Milliseconds between an answer with frames and the next question.
const FRAMES_PAUSE = 80;

// The time of the Generate tab's latest request, and its stage's function that follows one. Either may come first.
let latestRequest = null;
let followRequest = null;

function follow(asked) {
  latestRequest = asked;
  followRequest?.(asked);
  return asked;
}

// The word that the page's link asks about, as "LANE STEP POSITION", and the seed of that link's run.
const openingLink = new URLSearchParams(location.search);
let linkedWhy = openingLink.get("why");

function liveRemark({ candidates, samples }) {
  if (candidates > 1) return `This is only the first of ${candidates} candidates. The one that is kept takes its place once all are written.`;
  return samples > 1 ? `This is the first of ${samples} samples, as it is being written.` : "You are watching it being written.";
}

// Only the stage that can `remask` can also reach into a run.
function mountStage(root, server, remask) {
  const [list, playerRoot, writing] = [".sm-samples", ".sm-player", ".sm-writing"].map((name) => root.querySelector(name));
  const reports = [...root.querySelectorAll("[data-part]")];
  let result = null;
  let shown = null; // The result's chosen entry, with its view.
  let choices = 0;
  let awaited = null; // The time of the request whose answer is still to come.
  let live = null; // The time of the request whose frames are on screen.
  const player = mountPlayer(playerRoot, remask && ((positions) => remask({ held: shown.view.again, positions })), remask && {
    fork: (place) => change("fork", place),
    forbid: (place) => change("forbid", place),
    why: (place) => call("why", { ...place, held: shown.entry.held, asked: performance.now() }),
    stop: () => call("stop", { asked: performance.now() }).catch(() => {}),
    explained: (place) => offerShown(false, place ? `&why=${place.lane}+${place.step}+${place.position}` : ""),
  });
  const offer = mountTakeaway(root.querySelector(".sm-takeaway"));

  async function call(name, request) {
    const answer = await server[name](request).catch(() => null);
    if (!answer || answer.error) throw new Error(answer?.error ?? "The server didn't answer. Your result is still here.");
    return answer;
  }

  // `how` is for the player.
  function show(entry, view, quietly, how = {}) {
    shown = { entry, view };
    live = null;
    root.classList.remove("sm-live");
    for (const report of reports) {
      const { part } = report.dataset;
      fillReport(report, [...(part === "notes" ? result.remarks : []), ...(view[part] ?? [])]);
    }
    player.load({ ...view.playback, ...how });
    offerShown(quietly);
  }

  // Offer the files of what is on screen, and its link with any `more` parameters.
  function offerShown(quietly, more = "") {
    const { entry } = shown;
    const request = (kind) => () => {
      const pressed = { held: entry.held, kind, ...player.moment(), asked: performance.now() };
      return inTurn(() => call("export", pressed));
    };
    const files = result.files.map(([label, kind, about]) => [label, request(kind), about]);
    offer({ query: entry.query && entry.query + more, files, quietly });
  }

  // A changed run joins the list, so that the visitor can go back to any earlier one.
  async function change(name, place) {
    const turn = ++choices;
    const { entry, view, from } = await call(name, { ...place, held: shown.entry.held, asked: performance.now() });
    if (turn !== choices) return;
    result = { ...result, entries: [...result.entries, entry], remarks: [], opening: false };
    listEntries();
    show(entry, view, false, from === null ? {} : { from });
    markChosen();
    root.classList.add("sm-changed");
    playerRoot.querySelector(".sm-lanes").scrollIntoView({ block: "nearest" });
  }

  function followLinkedWhy(entry) {
    const [lane, step, position] = linkedWhy.split(" ").map(Number);
    linkedWhy = null;
    const isLinked = new URLSearchParams(entry.query).get("seed") === openingLink.get("seed");
    if (!isLinked || player.explain({ lane, step, position })) return;
    const text = "The link asks why a word was written, but names no word that the model wrote. Click one to ask.";
    root.querySelector("[data-part=notes]").append(makeBlock({ kind: "error", text }));
  }

  async function choose(entry) {
    const turn = ++choices;
    try {
      const view = await call("view", { held: entry.held, asked: performance.now() });
      if (turn === choices) show(entry, view);
    } catch (error) {
      if (turn !== choices) return;
      markChosen();
      fillReport(root.querySelector("[data-part=notes]"), [{ kind: "error", text: error.message }]);
    }
  }

  function markChosen() {
    list.querySelectorAll("input")[result.entries.indexOf(shown.entry)].checked = true;
  }

  function choice(entry, number) {
    const [label, input] = [make("label"), make("input")];
    Object.assign(input, { type: "radio", name: list.id, checked: number === result.chosen });
    input.addEventListener("change", () => choose(entry));
    label.append(input, make("bdi", "", entry.label));
    return label;
  }

  function listEntries() {
    list.hidden = result.entries.length < 2;
    list.replaceChildren(make("legend", "sm-quiet", "Choose a run to play"), ...result.entries.map(choice));
  }

  function showLive(asked, news) {
    live = asked;
    choices += 1;
    markChosen();
    root.classList.add("sm-live");
    writing.firstElementChild.textContent = liveRemark(news);
    player.load({ ...news.playback, live: true });
    offer({ query: null, files: [], quietly: result.opening });
  }

  // It has one question open at a time, so the server never sends more than this browser can take.
  async function followFrames(asked) {
    awaited = asked;
    root.classList.remove("sm-changed");
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    let count = 0;
    while (awaited === asked) {
      const news = await call("frames", { asked, count }).catch(() => ({ state: "dropped" }));
      if (awaited !== asked || news.state === "answered") return;
      if (news.state === "dropped") break;
      if (news.playback) showLive(asked, news);
      else if (news.frames.length) player.extend(news.frames);
      count = news.count;
      writing.lastElementChild.value = news.done;
      await new Promise((resolve) => setTimeout(resolve, FRAMES_PAUSE));
    }
    if (awaited === asked && live !== null) show(shown.entry, shown.view, result.opening, { autoplay: false });
  }

  if (remask) {
    followRequest = followFrames;
    if (latestRequest !== null) followFrames(latestRequest);
  }

  return (value) => {
    result = value;
    choices += 1;
    root.hidden = false;
    listEntries();
    const entry = result.entries[result.chosen];
    if (result.answers === awaited) awaited = null;
    // An answer that a later request has overtaken is only held, in case that one fails.
    if (live !== null && live > result.answers) shown = { entry, view: result.view };
    else show(entry, result.view, result.opening, { resume: live !== null && live === result.answers });
    // On a phone, a race's lanes need the whole screen.
    if (innerWidth < 760 && !remask && playerRoot.matches(".sm-crowded")) playerRoot.scrollIntoView({ block: "start" });
    if (remask && linkedWhy && !result.opening) followLinkedWhy(entry);
  };
}
