// Building elements. Text always goes in through textContent.

function make(tag, className, text) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  return node;
}

function draw(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  place(node, attributes);
  if (text !== undefined) node.textContent = text;
  parent.append(node);
  return node;
}

function place(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}

function percent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

// A word's tile. Its bucket shows as a colour and as a number.
function makeTile(tag) {
  const tile = make(tag, "sm-tile");
  tile.append(make("bdi", "sm-word"), make("span", "sm-number"));
  return tile;
}

function fillTile(tile, word, bucket) {
  tile.firstChild.textContent = word;
  tile.children[1].textContent = bucket ?? "";
  tile.dataset.bucket = bucket ?? "";
}

function makeLegend(names, remark) {
  const legend = make("p", "sm-legend sm-quiet", "Bucket");
  names.forEach((name, index) => {
    const entry = make("span", "sm-swatch", name);
    entry.dataset.bucket = index + 1;
    legend.append(entry);
  });
  if (remark) legend.append(make("span", "", remark));
  return legend;
}
