// What is going on at this point of a run, for someone who has never seen one.

function hiddenCount(cells) {
  const hidden = cells.filter((cell) => cell.masked).length;
  return hidden ? `${hidden} of ${cells.length} ${hidden === 1 ? "is" : "are"} hidden.` : "No word is hidden.";
}

function leftToRightCaption({ cells, layout }, t) {
  const written = cells.filter((cell, position) => !cell.masked && !layout.given[position]).length;
  const words = `${written} ${written === 1 ? "word" : "words"}`;
  if (!t) return `It wrote ${words}, one at a time, and each saw only what stands before it.`;
  return `It adds one word at a time, from the left, and doesn't know how many will follow: ${words} so far.`;
}

// The caption of one of several lanes. Beside a left-to-right lane, a diffusion lane also says how it writes.
function laneCaption(lane, lanes, frame, t) {
  if (lane.leftToRight) return leftToRightCaption(frame, t);
  if (!lanes.some((other) => other.leftToRight)) return hiddenCount(frame.cells);
  if (!t) return "It wrote in any order, and each word saw both of its sides.";
  return `It guesses every word at each step, and keeps a little more of its guess: ${hiddenCount(frame.cells)}`;
}

// The caption under all lanes says only what is true of each. That of a lone lane also has its count.
function story(lanes, frame, fading, t) {
  if (lanes.every((lane) => lane.leftToRight)) return leftToRightCaption(frame, t);
  const count = lanes.length === 1 ? ` ${hiddenCount(frame.cells)}` : "";
  if (fading) return t ? `t says how much noise has been added, up to 500. A word blurs as noise drowns it.${count}` : "At t = 0 there is no noise. Play, and see it rise.";
  if (!t) return "At t = 0 no noise is left. Play it again, or drag the slider back into the noise.";
  const time = "t is how much noise is left, so it counts down.";
  if (lanes.some((lane) => lane.leftToRight)) return `${time} Writing from the left has no noise: its words are spread evenly along the slider.`;
  return `${time} At each step the model guesses every word, and keeps a little more of its guess.${count}`;
}
