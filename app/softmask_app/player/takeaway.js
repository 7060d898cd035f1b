// A link to the result, and a button for each file. Files arrive inside the value, so the server stores none.

const root = element.querySelector(".sm-takeaway");
let saved = null;

function download({ name, content }) {
  const anchor = make("a");
  anchor.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))]));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60000);
}

function button(label, action) {
  const node = make("button", "sm-button", label);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

function linkRow(query) {
  const [row, field] = [make("div", "sm-transport"), make("input", "sm-link")];
  field.value = `${location.origin}${location.pathname}?${query}`;
  field.readOnly = true;
  field.setAttribute("aria-label", "Link to this result");
  const copy = button("Copy link", () => {
    field.select();
    // The clipboard's own interface exists only on this machine or under HTTPS, and a class has neither.
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  row.append(copy, field);
  return row;
}

function ask(kind) {
  const player = element.closest("[role=tabpanel]").querySelector(".sm-player");
  trigger("export", { kind, t: Number(player.dataset.t) });
}

function load() {
  if (!props.value) return;
  const { query, buttons, file } = JSON.parse(props.value);
  if (file) {
    if (file.id !== saved) download(file);
    saved = file.id;
    if (root.childElementCount) return; // The focus stays on the button.
  }
  const row = make("div", "sm-transport");
  row.append(make("b", "", "Take it away"));
  row.append(...buttons.map(([label, what]) => button(label, () => (what.content ? download(what) : ask(what)))));
  root.replaceChildren(row, ...(query ? [linkRow(query)] : []));
}

watch("value", load);
load();
