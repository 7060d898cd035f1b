// What How it works says about its figures. Each caption is computed from the very cells that its figure draws.

const MOST_QUOTED_WORDS = 4;

function countWords(count) {
  return `${count} ${count === 1 ? "word" : "words"}`;
}

// Return the cells' words as a list, such as “cheap” and “pub”.
function quoteWords(cells) {
  const words = [...new Set(cells.map(({ word }) => `“${word}”`))];
  const rest = words.length - MOST_QUOTED_WORDS;
  return new Intl.ListFormat("en-GB").format(rest > 0 ? [...words.slice(0, MOST_QUOTED_WORDS), `${rest} more`] : words);
}

function meanOf(numbers) {
  return numbers.reduce((sum, number) => sum + number) / numbers.length;
}

function vectorsCaption({ embeddings, size, in_pieces: inPieces }) {
  const drawn = embeddings[0].length;
  const which = drawn < size ? `the first ${drawn} of its ${size} numbers` : `its ${size} numbers`;
  const pieces = inPieces ? " This model reads a rare word in several pieces, and the first one's vector stands for it here." : "";
  return `Here are your words' real ones. Each has a stripe for each of ${which}: blue above zero, and orange below.${pieces}`;
}

// `levels` has the followed word's cell at every place of the slider.
function mixtureCaption(cell, levels) {
  const place = cell.candidates.findIndex(([word]) => word === cell.word);
  const rank = place === 0 ? "the likeliest reading" : place > 0 ? "one of the likely readings" : "not among the likely readings";
  const now = `With ${percent(cell.signal)} of its signal, “${cell.word}” is ${rank} of this latent.`;
  const faintest = percent(levels.findLast((level) => !level.masked).signal);
  if (cell.masked) return `${now} Below about ${faintest} we call a word hidden, and draw it as a mask, as here.`;
  return `${now} Drag the noise up: below about ${faintest} we call a word hidden, and draw it as a mask.`;
}

function bucketsCaption(frames) {
  const { cells } = frames[0];
  const buckets = [...new Set(cells.map(({ bucket }) => bucket))].sort();
  const fates = buckets.map((bucket) => {
    const own = (frame) => frame.cells.filter((cell) => cell.bucket === bucket);
    const { t } = frames.find((frame) => own(frame).every((cell) => cell.masked));
    return `Bucket ${bucket} has ${quoteWords(own(frames[0]))}, and is hidden from t = ${t}.`;
  });
  return `Play it. ${fates.join(" ")}`;
}

// Each of the `words` is a cell, with the network's `candidates` there and its `chance` for the true word.
function guessesCaption(t, words) {
  const hidden = words.filter((word) => word.masked);
  const right = hidden.filter(({ word, candidates }) => candidates[0][0] === word);
  const bold = "Your own word is in bold, wherever it ranks.";
  if (!hidden.length) return `${bold} At t = ${t} no word is hidden. Drag t up to hide some.`;
  const count = `At t = ${t}, ${hidden.length} of ${countWords(words.length)} ${hidden.length === 1 ? "is" : "are"} hidden`;
  const found = right.length ? `The network's first guess is right for ${quoteWords(right)}.` : "No first guess at a hidden word is right.";
  return `${bold} ${count}. ${found} Drag t to give it more to go on, or less.`;
}

function rewritingCaption(frames) {
  const { t, cells } = frames[0];
  const hidden = cells.filter((cell) => cell.masked).length;
  return `Here your sentence is noised to t = ${t}, which hides ${hidden} of its ${countWords(cells.length)}, and is then written back.`;
}

// Each of the `words` is a cell with its `loss`, which is null if the model can't write that word.
function lossesCaption(words) {
  const scored = words.filter(({ loss }) => loss !== null);
  const unscored = words.filter(({ loss }) => loss === null);
  const sentences = [];
  if (scored.length) {
    const worst = scored.reduce((one, other) => (other.loss > one.loss ? other : one));
    sentences.push(`The loss is highest for “${worst.word}”, at ${worst.loss.toFixed(2)}, so the network has the most to learn there.`);
  }
  const hidden = scored.filter((word) => word.masked).map(({ loss }) => loss);
  const shown = scored.filter((word) => !word.masked).map(({ loss }) => loss);
  if (hidden.length && shown.length) {
    sentences.push(`Its mean is ${meanOf(hidden).toFixed(2)} for the hidden words, and ${meanOf(shown).toFixed(2)} for those that show.`);
  }
  if (unscored.length) sentences.push(`There is no loss for ${quoteWords(unscored)}, which this model's vocabulary lacks.`);
  return sentences.join(" ");
}
