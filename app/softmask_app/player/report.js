// Notes, coloured sentences, tables and verdicts. Gradio provides element, props and watch.

function makeMessage({ kind, text }) {
  const message = make("p", `sm-${kind}`, text);
  if (kind !== "text") message.setAttribute("role", kind === "error" ? "alert" : "status");
  return message;
}

function makeWords({ words, legend }) {
  const row = make("div", "sm-tiles");
  for (const [word, bucket, known] of words) {
    const tile = makeTile("span");
    fillTile(tile, word, bucket);
    if (!known) tile.append(make("span", "sm-flag", "unseen"));
    row.append(tile);
  }
  const section = make("div", "sm-lane");
  section.append(row, makeLegend(legend, "Bucket 1 is masked first, and generated last."));
  return section;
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
    row.append(header, ...cells.map((text) => make("td", "", text)));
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

function makeBlock(block) {
  const builders = { words: makeWords, table: makeTable, verdict: makeVerdict, aligned: makeAligned, tree: makeTree };
  return (builders[block.kind] ?? makeMessage)(block);
}

function load() {
  const blocks = JSON.parse(props.value || "[]");
  element.querySelector(".sm-report").replaceChildren(...blocks.map(makeBlock));
}

watch("value", load);
load();
