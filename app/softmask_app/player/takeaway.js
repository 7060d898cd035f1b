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

function linkRow(query) {
  const [row, field] = [make("div", "sm-transport"), make("input", "sm-link")];
  field.value = `${location.origin}${location.pathname}?${query}`;
  field.readOnly = true;
  field.setAttribute("aria-label", "Link to this result");
  const copy = makeButton("Copy link", () => {
    field.select();
    // The clipboard's own interface exists only on this machine or under HTTPS, and a class has neither.
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  row.append(copy, field);
  return row;
}

// A browser opens only a few connections to a server. Exports that all waited in line at once would leave none for Stop.
let lastExport = Promise.resolve();

function inTurn(request) {
  const answer = lastExport.then(request);
  lastExport = answer.catch(() => {});
  return answer;
}

// A file is its name and content, or a function that fetches them. Each press has its own request, so none is dropped.
function fileRow(files) {
  const [row, problem] = [make("div", "sm-transport"), make("div", "sm-report")];
  const buttons = files.map(([label, file]) => {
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
  row.append(make("b", "", "Take it away"), ...buttons);
  return [row, problem];
}

function mountTakeaway(root) {
  let query; // Undefined until there is a result, and null for one that has no link.
  let away = false;
  new ResizeObserver(() => {
    if (away && root.offsetParent && query !== undefined) setAddress(query);
    away = !root.offsetParent && query !== undefined;
  }).observe(root);
  return (value) => {
    query = value.query;
    root.replaceChildren(...(value.files.length ? fileRow(value.files) : []), ...(query ? [linkRow(query)] : []));
    if (value.quietly) return;
    if (root.offsetParent) setAddress(query);
    else away = true;
  };
}
