// Building elements. Text always goes in through textContent.

function make(tag, className, text) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  if (text !== undefined) node.textContent = text;
  return node;
}

function makeButton(label, action, className = "sm-button") {
  const node = make("button", className, label);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

// A sentence runs the way of its first letter.
function directionOf(words) {
  return /^\P{L}*[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u.test(words.join("")) ? "rtl" : "ltr";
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
  tile.append(make("bdi", "sm-word"), make("span", "sm-number"), make("bdi", "sm-guess"));
  return tile;
}

function fillTile(tile, word, bucket) {
  tile.firstChild.textContent = word;
  tile.children[1].textContent = bucket ?? "";
  tile.dataset.bucket = bucket ?? "";
}

// A guess that is longer than its tile shrinks, since a word that is cut off can read as another one.
function guessSize(tile) {
  const room = Math.max(4, (tile.dataset.widest?.length ?? 0) + 1);
  return Math.max(0.5, Math.min(1, room / (tile.children[2].textContent.length || 1)));
}

// A word blurs as its signal falls. Under a mask, the model's guess shows faintly.
function fillCell(tile, cell, given = false, guessed = true) {
  fillTile(tile, cell.masked ? "mask" : cell.word, cell.masked || given ? null : cell.bucket);
  tile.children[2].textContent = cell.masked && (guessed || cell.signal > 0) ? (cell.word ?? "") : "";
  tile.style.setProperty("--fit", guessSize(tile));
  tile.classList.toggle("sm-masked", cell.masked);
  tile.classList.toggle("sm-given", given);
  tile.style.setProperty("--noise", cell.signal > 0.98 ? 0 : 1 - cell.signal);
}

// Fill a row with tiles, and the text's own white space between them. A sentence shows only its line breaks, and a
// `long` text all of it. Tiles with no space between them stay on one line.
function layOut(row, tiles, { spaces, long }) {
  row.classList.toggle("sm-long", long);
  tiles.forEach((tile, position) => {
    const space = spaces[position];
    if (space) row.append(make("span", space.includes("\n") ? "sm-space sm-break" : "sm-space", space));
    if (space || !position) row.append(make("span", "sm-unbroken"));
    row.lastChild.append(tile);
  });
}

function makeLegend(names, remark) {
  const legend = make("p", "sm-legend sm-quiet", "Words are sorted into buckets by how much they tell:");
  names.forEach((name, index) => {
    const entry = make("span", "sm-swatch", name);
    entry.dataset.bucket = index + 1;
    legend.append(entry);
  });
  if (remark) legend.append(make("span", "", remark));
  return legend;
}
