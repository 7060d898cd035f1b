// The hypotheses that a beam search holds at the current step.

function beamList(section, lane) {
  const list = make("ol", "sm-beam");
  list.setAttribute("aria-label", "The beam's hypotheses");
  list.style.setProperty("--rows", Math.max(...lane.beams.map((beam) => beam.length)));
  section.append(make("p", "sm-quiet", "The beam, best first, with log-probabilities. ∎ has ended."), list);
  return (index) => {
    const rows = lane.beams[index].map(([text, score, ended]) => {
      const row = make("li");
      row.append(make("span", "sm-quiet", score.toFixed(1)), make("bdi", "", ended ? `${text} ∎` : text));
      return row;
    });
    list.replaceChildren(...rows);
  };
}
