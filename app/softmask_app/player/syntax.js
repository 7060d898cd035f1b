// Highlighted texts, tokens in columns with their tags, and drawn trees. A wrong part has a cross as well as a colour.

function makeMarked({ words, spaces, flags }) {
  const text = make("p", "sm-quoted");
  text.dir = directionOf(words);
  words.forEach((word, position) => text.append(spaces[position], flags[position] ? make("mark", "sm-marked", word) : word));
  return text;
}

function makeAligned({ columns, states, rows }) {
  const row = make("div", "sm-columns");
  const column = (className, number, lines) => {
    const cell = make("div", `sm-column ${className}`);
    cell.append(make("span", "sm-place", number), ...lines.map((line) => make("bdi", "", line)));
    return cell;
  };
  row.dir = directionOf(columns.map(([word]) => word));
  if (rows.length) row.append(column("sm-names", "", rows));
  columns.forEach((lines, position) => {
    const state = states[position];
    row.append(column(state && `sm-${state}`, `${position + 1}${state === "wrong" ? " ✗" : ""}`, lines));
  });
  return row;
}

// Each phrase gets its children, in order. `spans` has parents first, and counts tokens from 1.
function nest(spans, leaves) {
  const top = { children: [] };
  const open = [top];
  let next = 0;
  for (const leaf of leaves) {
    for (; spans[next]?.[0] === leaf.number; next += 1) {
      const [, last, label, state] = spans[next];
      const phrase = { last, label: state === "wrong" ? `${label} ✗` : label, state, children: [] };
      open.at(-1).children.push(phrase);
      open.push(phrase);
    }
    open.at(-1).children.push(leaf);
    while (open.at(-1).last === leaf.number) open.pop();
  }
  return top.children;
}

function heightOf(node) {
  node.height ??= node.children ? 1 + Math.max(...node.children.map(heightOf)) : 0;
  return node.height;
}

function makeTree({ caption, leaves: words, spans }) {
  const [LETTER, LEVEL] = [7.3, 30];
  let width = 6;
  const leaves = words.map((word, position) => {
    const room = Math.max(38, LETTER * word.length + 10);
    width += room;
    return { word, number: position + 1, x: width - room / 2 };
  });
  width += 6;
  if (directionOf(words) === "rtl") for (const leaf of leaves) leaf.x = width - leaf.x;
  const roots = nest(spans, leaves);
  const floor = 16 + LEVEL * Math.max(...roots.map(heightOf));
  const worded = words[0] !== "1";

  const scroller = make("div", "sm-scroller");
  const label = `${caption} ${spans.map(([first, last, name]) => `${name} ${first} to ${last}`).join(", ")}`;
  const svg = draw(scroller, "svg", { viewBox: `0 0 ${width} ${floor + (worded ? 20 : 6)}`, role: "img", "aria-label": label });
  // It shrinks a little to fit, and then scrolls.
  Object.assign(svg.style, { width: `min(100%, ${width}px)`, minWidth: `${0.7 * width}px` });
  const plant = (node) => {
    node.y = floor - LEVEL * heightOf(node);
    if (!node.children) {
      draw(svg, "text", { x: node.x, y: node.y }, node.word);
      if (worded) draw(svg, "text", { x: node.x, y: node.y + 14, class: "sm-place" }, node.number);
      return;
    }
    node.children.forEach(plant);
    node.x = (node.children[0].x + node.children.at(-1).x) / 2;
    const group = draw(svg, "g", { class: `sm-phrase ${node.state && `sm-${node.state}`}` });
    // Square branches never cross a label, however lopsided the tree.
    draw(group, "path", { d: node.children.map((child) => `M${node.x},${node.y + 4}v6H${child.x}V${child.y - 13}`).join("") });
    draw(group, "text", { x: node.x, y: node.y }, node.label);
  };
  roots.forEach(plant);

  const figure = make("figure", "sm-tree");
  scroller.tabIndex = 0;
  figure.append(make("figcaption", "sm-quiet", caption), scroller);
  return figure;
}
