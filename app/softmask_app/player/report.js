// Notes, coloured sentences, tables, verdicts and folds.

function makeMessage({ kind, text }) {
  const message = make(kind === "heading" ? "h2" : "p", `sm-${kind}`, text);
  if (kind === "error" || kind === "note") message.setAttribute("role", kind === "error" ? "alert" : "status");
  return message;
}

function makeWords({ words, legend, spaces, long }) {
  const row = make("div", "sm-tiles");
  const tiles = words.map(([word, bucket, known]) => {
    const tile = makeTile("span");
    fillTile(tile, word, bucket);
    if (!known) tile.append(make("span", "sm-flag", "unseen"));
    return tile;
  });
  layOut(row, tiles, { spaces, long });
  row.dir = directionOf(words.map(([word]) => word));
  const section = make("div", "sm-words");
  section.append(row, makeLegend(legend, "Bucket 1 is masked first, and generated last."));
  return section;
}

// A cell that is a fold opens below its row, one at a time.
function makeCell(content) {
  if (typeof content === "string") return make("td", "", content);
  const cell = make("td");
  const toggle = () => {
    const [table, open] = [cell.closest("table"), button.ariaExpanded === "true"];
    table.querySelector(".sm-opened")?.remove();
    table.querySelector("[aria-expanded=true]")?.setAttribute("aria-expanded", false);
    if (open) return;
    button.setAttribute("aria-expanded", true);
    const [row, inside, report] = [make("tr", "sm-opened"), make("td"), make("div", "sm-report")];
    inside.colSpan = cell.parentNode.cells.length;
    fillReport(report, content.parts);
    inside.append(report);
    row.append(inside);
    cell.parentNode.after(row);
  };
  const button = makeButton(content.summary, toggle, "sm-figure-link");
  button.setAttribute("aria-expanded", false);
  cell.append(button);
  return cell;
}

function makeTable({ caption, key, head, rows }) {
  const table = make("table");
  table.createCaption().textContent = caption;
  if (key) table.caption.append(make("p", "sm-quiet", key));
  table.createTHead().insertRow().append(...head.map((text) => make("th", "", text)));
  const body = table.createTBody();
  for (const [name, ...cells] of rows) {
    const header = make("th", "", name);
    header.scope = "row";
    const row = body.insertRow();
    row.append(header, ...cells.map(makeCell));
    if (head[1] === "Source") row.dataset.source = cells[0];
  }
  const scroller = make("div", "sm-scroller");
  scroller.tabIndex = 0;
  scroller.append(table);
  return scroller;
}

function makeVerdict({ met, title, finding, parts }) {
  const section = make("section", `sm-verdict ${met ? "sm-met" : met === null ? "sm-open" : "sm-missed"}`);
  section.append(make("p", "sm-ruling", title), make("p", "sm-quiet", finding), ...parts.map(makeBlock));
  return section;
}

function makeFold({ summary, name, parts }) {
  const [fold, inside] = [make("details", "sm-fold"), make("div", "sm-report")];
  if (name) fold.dataset.name = name;
  fillReport(inside, parts);
  fold.append(make("summary", "", summary), inside);
  return fold;
}

// As an image, an SVG can run no script.
function makePicture({ svg, description }) {
  const [scroller, image] = [make("div", "sm-scroller"), make("img", "sm-picture")];
  Object.assign(image, { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: description });
  image.addEventListener("load", () => (image.style.minWidth = `${0.5 * image.naturalWidth}px`));
  scroller.tabIndex = 0;
  scroller.append(image);
  return scroller;
}

function makeBlock(block) {
  const builders = { words: makeWords, table: makeTable, verdict: makeVerdict, marked: makeMarked, aligned: makeAligned, tree: makeTree, fold: makeFold, picture: makePicture };
  return (builders[block.kind] ?? makeMessage)(block);
}

function fillReport(root, blocks) {
  root.replaceChildren(...blocks.map(makeBlock));
}

function mountReport(root) {
  return (blocks) => fillReport(root, blocks);
}
