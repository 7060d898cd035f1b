// Small charts that follow the scrubber: each word's signal curve, its latent on a plane, and the classifier's confidence.

function chart(parent, caption, height) {
  const figure = make("figure", "sm-chart");
  figure.append(make("figcaption", "sm-quiet", caption));
  parent.append(figure);
  return draw(figure, "svg", { viewBox: `0 0 420 ${height}`, role: "img", "aria-label": caption });
}

// Axes for a share from 0 to 1 against the lane's times, in playing order.
function timeChart(parent, caption, lane) {
  const svg = chart(parent, caption, 124);
  const [from, to] = [lane.frames[0].t, lane.frames.at(-1).t];
  const x = (t) => 42 + (360 * (t - from)) / (to - from);
  const y = (share) => 100 - 84 * share;
  draw(svg, "path", { d: `M${x(from)},${y(1)}V${y(0)}H${x(to)}`, class: "sm-axis" });
  for (const level of [0, 1]) draw(svg, "text", { x: 36, y: y(level) + 4, "text-anchor": "end" }, percent(level));
  for (const [t, anchor] of [[from, "start"], [(from + to) / 2, "middle"], [to, "end"]]) {
    draw(svg, "text", { x: x(t), y: 118, "text-anchor": anchor }, `t = ${t}`);
  }
  return { svg, x, y };
}

// A curve grows as the run plays, so it never shows a later step. The controls differ by their dashes.
function confidenceChart(parent, lane) {
  const { svg, x, y } = timeChart(parent, "How sure the network that steers is that the text will do what you asked.", lane);
  const key = make("p", "sm-legend sm-confidence");
  svg.after(key);
  const curves = Object.entries(lane.confidence).map(([name, values], number) => {
    const stroke = { class: "sm-belief", "stroke-dasharray": ["none", "7 4", "2 3"][number] };
    const [entry, figure] = [make("span"), make("span")];
    draw(draw(entry, "svg", { viewBox: "0 0 24 8", "aria-hidden": true }), "path", { d: "M0,4H24", ...stroke });
    entry.append(figure);
    key.append(entry);
    return { name, values, figure, line: draw(svg, "polyline", stroke), dot: draw(svg, "circle", { r: 3.5, class: "sm-now" }) };
  });
  return (index) => {
    for (const { name, values, figure, line, dot } of curves) {
      const points = values.slice(0, index + 1).map((value, step) => [x(lane.frames[step].t), y(value)]);
      place(line, { points: points.join(" ") });
      place(dot, { cx: points.at(-1)[0], cy: points.at(-1)[1] });
      figure.textContent = `${name} ${percent(values[index])}`;
    }
  };
}

function signalChart(parent, lane) {
  const { svg, x, y } = timeChart(parent, "Each word's signal level. Words of one bucket share a curve.", lane);
  const horizon = lane.frames.at(-1).t;
  const marks = lane.frames[0].cells.map(({ bucket }, position) => {
    const points = lane.frames.map((frame) => `${x(frame.t)},${y(frame.cells[position].signal)}`).join(" ");
    const group = draw(svg, "g", { "data-bucket": bucket });
    // Each bucket is nudged by a line's width, so that curves which coincide all stay visible.
    draw(group, "polyline", { points, class: "sm-curve", transform: `translate(0 ${2 * (2 - bucket)})` });
    return { group, dot: draw(group, "circle", { r: 4 }), label: draw(group, "text", { class: "sm-label" }) };
  });
  return (index, inspected) => {
    const { t, cells } = lane.frames[index];
    const labelled = new Set();
    marks.forEach(({ group, dot, label }, position) => {
      const { signal, word } = cells[position];
      const together = cells.filter((cell) => cell.signal === signal);
      const buckets = [...new Set(together.map((cell) => cell.bucket))].sort();
      const names = together.length === cells.length ? "every word" : `bucket${buckets.length > 1 ? "s" : ""} ${buckets.join(" and ")}`;
      const speaks = inspected === null ? !labelled.has(signal) : inspected === position;
      labelled.add(signal);
      group.classList.toggle("sm-inspected", inspected === position);
      place(dot, { cx: x(t), cy: y(signal) });
      const left = t > horizon / 2;
      place(label, { x: x(t) + (left ? -8 : 8), y: y(signal) + (signal > 0.9 ? 15 : -7), "text-anchor": left ? "end" : "start" });
      label.textContent = speaks ? (inspected === null ? names : word) : "";
    });
  };
}

// `lanes` all set the scale, so that their planes can be compared.
function planeChart(parent, lane, lanes) {
  const height = 230;
  const svg = chart(parent, "A word's latent is its vector with noise mixed in. Here in 2-D, each leaves its ring for the grey cloud of pure noise.", height);
  const all = lanes.flatMap((other) => other.points.flat());
  const scale = (axis, low, high) => {
    const values = all.map((point) => point[axis]);
    const least = values.reduce((a, b) => Math.min(a, b), -2);
    const most = values.reduce((a, b) => Math.max(a, b), 2);
    return (value) => low + ((high - low) * (value - least)) / (most - least);
  };
  const x = scale(0, 40, 380);
  const y = scale(1, height - 10, 22);
  draw(svg, "ellipse", { cx: x(0), cy: y(0), rx: x(2) - x(0), ry: y(0) - y(2), class: "sm-cloud" });

  const marks = lane.frames[0].cells.map(({ word, bucket }, position) => {
    const [a, b] = lane.points[0][position];
    const group = draw(svg, "g", { "data-bucket": bucket });
    draw(group, "circle", { cx: x(a), cy: y(b), r: 6, class: "sm-home" });
    const trail = draw(group, "polyline", { class: "sm-trail" });
    return { group, trail, dot: draw(group, "circle", { r: 4 }), label: draw(group, "text", { class: "sm-label", "text-anchor": "middle" }, word) };
  });
  // A label that would cover another is left out, unless it is the inspected word's.
  const overlap = (one, other) => Math.abs(one.a - other.a) < (one.width + other.width) / 2 && Math.abs(one.b - other.b) < 12;
  return (index, inspected) => {
    const labelled = [];
    const order = [...marks.keys()].sort((one, other) => (other === inspected) - (one === inspected));
    order.forEach((position) => {
      const { group, trail, dot, label } = marks[position];
      const path = lane.points.slice(0, index + 1).map((frame) => [x(frame[position][0]), y(frame[position][1])]);
      const [a, b] = path.at(-1);
      group.classList.toggle("sm-inspected", inspected === position);
      place(trail, { points: path.join(" ") });
      place(dot, { cx: a, cy: b });
      const box = { a, b, width: 7 * label.textContent.length + 4 };
      const free = !labelled.some((other) => overlap(box, other));
      if (free) labelled.push(box);
      place(label, { x: a, y: b - 9, visibility: free ? "visible" : "hidden" });
    });
  };
}
