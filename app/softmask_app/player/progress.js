// How far this page's requests are. The browser has one question open at a time, so it is never sent more than it can take.

// Milliseconds between an answer and the next question.
const PROGRESS_PAUSE = 300;
// A request that the server hasn't heard of after this many questions was lost on its way.
const MOST_VAIN_QUESTIONS = 30;

let askProgress = null;
const underWay = new Set(); // The times of the requests that the server has not yet heard of.
let watchingProgress = false;

function makeProgress() {
  const line = make("p", "progress-line");
  const bar = make("progress");
  bar.setAttribute("aria-label", "Share of the work that is done");
  line.append(make("span"), bar);
  return line;
}

// Each request has a line over the result that it will replace.
function drawProgress(running) {
  const stale = new Set(document.querySelectorAll(".progress-line"));
  for (const { place, share, words } of running) {
    const notices = document.getElementById(place);
    if (!notices) continue;
    const column = notices.closest(".result") ?? notices.parentNode;
    const line = column.querySelector(":scope > .progress-line") ?? column.appendChild(makeProgress());
    stale.delete(line);
    line.firstChild.textContent = share ? `${words} - ${Math.floor(100 * share)}%` : words;
    if (share) line.lastChild.value = share;
    else line.lastChild.removeAttribute("value");
  }
  for (const line of stale) line.remove();
}

async function followProgress() {
  if (watchingProgress || !askProgress) return;
  watchingProgress = true;
  for (let vain = 0; vain < MOST_VAIN_QUESTIONS; ) {
    await new Promise((resolve) => setTimeout(resolve, PROGRESS_PAUSE));
    const news = await askProgress({}).catch(() => null);
    if (!news?.running) break;
    drawProgress(news.running);
    for (const asked of news.arrived) underWay.delete(asked);
    if (!news.running.length && !underWay.size) break;
    vain = news.running.length ? 0 : vain + 1;
  }
  drawProgress([]);
  underWay.clear();
  watchingProgress = false;
}

// Every request calls this as it leaves, and takes the time along as its name.
function noteRequest() {
  const asked = performance.now();
  underWay.add(asked);
  followProgress();
  return asked;
}

function mountProgress(server) {
  askProgress = server.progress;
  if (underWay.size) followProgress();
  return () => {};
}

Object.assign(window.softmask, { noteRequest, mountProgress });
