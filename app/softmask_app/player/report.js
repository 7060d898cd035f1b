// Notes, coloured sentences and tables. Gradio provides element, props and watch.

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

function makeTable({ caption, head, rows }) {
  const table = make("table");
  table.createCaption().textContent = caption;
  table.createTHead().insertRow().append(...head.map((text) => make("th", "", text)));
  const body = table.createTBody();
  for (const [name, ...cells] of rows) {
    const header = make("th", "", name);
    header.scope = "row";
    body.insertRow().append(header, ...cells.map((text) => make("td", "", text)));
  }
  const scroller = make("div", "sm-scroller");
  scroller.tabIndex = 0;
  scroller.append(table);
  return scroller;
}

function load() {
  const builders = { words: makeWords, table: makeTable };
  const blocks = JSON.parse(props.value || "[]");
  element.querySelector(".sm-report").replaceChildren(...blocks.map((block) => (builders[block.kind] ?? makeMessage)(block)));
}

watch("value", load);
load();
