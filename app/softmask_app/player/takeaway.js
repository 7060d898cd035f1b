// A link to the result, and a button for each file. While it is on screen, the page's address is that link.

function download({ name, content }) {
  const anchor = make("a");
  anchor.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))]));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60000);
}

function setAddress(query) {
  const theme = new URLSearchParams(location.search).get("__theme");
  const parts = [query, theme && `__theme=${encodeURIComponent(theme)}`].filter(Boolean);
  history.replaceState(history.state, "", location.pathname + (parts.length ? `?${parts.join("&")}` : ""));
}

function linkParts(query) {
  const field = make("input", "sm-link");
  field.value = `${location.origin}${location.pathname}?${query}`;
  field.readOnly = true;
  field.setAttribute("aria-label", "Link to this result");
  const copy = makeButton("Copy link", () => {
    field.select();
    // The clipboard's own interface exists only on this machine or under HTTPS, and a class has neither.
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  return [copy, field];
}

// A browser opens only a few connections to a server. Exports that all waited in line at once would leave none for Stop.
let lastExport = Promise.resolve();

function inTurn(request) {
  const answer = lastExport.then(request);
  lastExport = answer.catch(() => {});
  return answer;
}

// A file is its name and content, or a function that fetches them. Each press has its own request, so none is dropped.
function fileButtons(files, problem) {
  return files.map(([label, file]) => {
    const button = makeButton(label, async () => {
      button.setAttribute("aria-busy", true);
      const slow = setTimeout(() => fillReport(problem, [{ kind: "note", text: `${label}: it is waiting for its turn, or being made. Stop cancels it.` }]), 1000);
      try {
        download(file.content === undefined ? await file() : file);
        fillReport(problem, []);
      } catch (error) {
        fillReport(problem, [{ kind: "error", text: `${label}: ${error.message}` }]);
      }
      clearTimeout(slow);
      button.removeAttribute("aria-busy");
    });
    return button;
  });
}

// One button that opens the list of files. Each has a few words on what it is for.
function fileMenu(files, buttons) {
  const [menu, opener, items] = [make("details", "sm-menu"), make("summary", "sm-button", "Save as"), make("div", "sm-items")];
  const close = () => (menu.open = false);
  buttons.forEach((button, index) => {
    const [label, , about] = files[index];
    button.className = "sm-item";
    if (about) {
      button.append(make("span", "sm-quiet", about));
      button.lastChild.setAttribute("aria-hidden", true);
      button.setAttribute("aria-description", about);
    }
    button.addEventListener("click", () => {
      close();
      opener.focus();
    });
  });
  menu.addEventListener("toggle", () => menu.open && items.scrollIntoView({ block: "nearest" }));
  menu.addEventListener("focusout", ({ relatedTarget }) => relatedTarget && !menu.contains(relatedTarget) && close());
  menu.addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") {
      close();
      opener.focus();
    } else if (move) {
      event.preventDefault();
      menu.open = true;
      const at = buttons.indexOf(event.target);
      buttons.at((at < 0 ? Math.min(move, 0) : at + move) % buttons.length).focus();
    }
  });
  items.append(...buttons);
  menu.append(opener, items);
  return menu;
}

function takeawayParts(files, query) {
  const [row, problem] = [make("div", "sm-transport"), make("div", "sm-report")];
  const buttons = fileButtons(files, problem);
  if (files.length > 2) row.append(fileMenu(files, buttons));
  else if (files.length) row.append(make("b", "", "Save as"), ...buttons);
  if (query) row.append(...linkParts(query));
  return row.hasChildNodes() ? [row, problem] : [];
}

function mountTakeaway(root) {
  let query; // Undefined until there is a result, and null for one that has no link.
  let away = false;
  new ResizeObserver(() => {
    if (away && root.offsetParent && query !== undefined) setAddress(query);
    away = !root.offsetParent && query !== undefined;
  }).observe(root);
  addEventListener("pointerdown", ({ target }) => {
    const menu = root.querySelector(".sm-menu[open]");
    if (menu && !menu.contains(target)) menu.open = false;
  });
  return (value) => {
    query = value.query;
    root.replaceChildren(...takeawayParts(value.files, query));
    if (value.quietly) return;
    if (root.offsetParent) setAddress(query);
    else away = true;
  };
}
