// The rounds of the blind ranking, in the browser's storage. Several tabs may share it, so a tab never writes what
// it remembers: it reads the storage afresh, and changes only the rounds that it means.

const ROUNDS = "softmask-rounds";
const ROUNDS_FORMAT = 2;
// Format 1 lies under this key, in Gradio's encryption. The server converts it.
const FIRST_ROUNDS = "softmask-ranks";

let shownRound = null;

// `change` takes the stored rounds, and returns those to store.
function changeRounds(change) {
  const { rounds } = JSON.parse(localStorage.getItem(ROUNDS)) ?? { rounds: [] };
  localStorage.setItem(ROUNDS, JSON.stringify({ format: ROUNDS_FORMAT, rounds: change(rounds) }));
}

// What the server needs to know. `first` is what Gradio read from format 1 when the page loaded.
function heldRounds(first) {
  return JSON.stringify({
    stored: localStorage.getItem(ROUNDS),
    first: localStorage.getItem(FIRST_ROUNDS) && first,
    shown: shownRound,
    resume: sessionStorage.getItem(ROUNDS),
  });
}

function chooseRanks(...chosen) {
  if (!shownRound) return;
  shownRound.chosen = chosen;
  changeRounds((rounds) => rounds.map((one) => (one.id === shownRound.id ? { ...one, chosen } : one)));
}

function forgetRounds() {
  if (!confirm("Forget all the ranks that this browser holds?")) return;
  localStorage.removeItem(ROUNDS);
  localStorage.removeItem(FIRST_ROUNDS);
  shownRound = null;
}

// It is given the rounds to `put` into the storage, the id of one that was `skipped`, and the round that is `shown`.
function mountRounds(root) {
  return ({ put, skipped, shown }) => {
    shownRound = shown;
    const gone = new Set([skipped, ...put.map(({ id }) => id)]);
    try {
      changeRounds((rounds) => [...rounds.filter(({ id }) => !gone.has(id)), ...put]);
      localStorage.removeItem(FIRST_ROUNDS);
      sessionStorage.setItem(ROUNDS, shown?.id ?? ""); // Each tab has its own, which outlasts a reload.
      fillReport(root, []);
    } catch (error) {
      fillReport(root, [{ kind: "error", text: `This browser can't store your ranks, so save the CSV now. ${error.message}` }]);
    }
  };
}
