// The page around the player: the panel of settings, examples that follow the model, and sliders that ask by themselves.

const SETTINGS_KEY = "softmask-settings";
// Milliseconds that a slider must rest before its value is sent.
const SLIDER_REST = 250;

// The panel stays open across a reload, unless the browser refuses to store that.
function showSettings(open) {
  document.documentElement.classList.toggle("settings-open", open);
  document.getElementById("settings-toggle")?.setAttribute("aria-expanded", open);
  try {
    sessionStorage.setItem(SETTINGS_KEY, open ? "open" : "closed");
  } catch {}
}

function settingsWereOpen() {
  try {
    return sessionStorage.getItem(SETTINGS_KEY) === "open";
  } catch {
    return false;
  }
}

function toggleSettings() {
  const open = !document.documentElement.classList.contains("settings-open");
  showSettings(open);
  if (open) reveal("generate-result");
  document.getElementById(open ? "settings-close" : "settings-toggle").focus({ preventScroll: true });
}

// `texts` has each model's example. A text that the visitor typed, or that the link holds, stays.
function exampleFor(texts, label, typed) {
  const isExample = Object.values(texts).includes(typed) && typed !== linkedText;
  return isExample ? texts[label] : { __type__: "update" };
}

let resting;

// A slider that is dragged passes many values, and only the last is worth a run.
function pressAtRest(id) {
  clearTimeout(resting);
  resting = setTimeout(() => document.getElementById(id).click(), SLIDER_REST);
}

const linkedText = new URLSearchParams(location.search).get("text");
showSettings(settingsWereOpen());
Object.assign(window.softmask, { toggleSettings, exampleFor, pressAtRest });
