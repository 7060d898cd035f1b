// A whole result. It holds every sample, and asks the server only to draw or export the one that it sends.

function mountStage(root, server, remask) {
  const [list, player] = [root.querySelector(".sm-samples"), root.querySelector(".sm-player")];
  let result = null;
  let shown = null; // The entry on screen, with its view.
  let asked = 0;
  const play = mountPlayer(player, remask && ((positions) => remask({ ...shown.view.again, positions })));
  const offer = mountTakeaway(root.querySelector(".sm-takeaway"));

  async function call(name, request) {
    const answer = await server[name](request).catch(() => null);
    if (!answer || answer.error) throw new Error(answer?.error ?? "The server didn't answer. Your result is still here.");
    return answer;
  }

  function show(entry, view, quietly) {
    shown = { entry, view };
    for (const report of root.querySelectorAll("[data-part]")) {
      const { part } = report.dataset;
      fillReport(report, [...(part === "notes" ? result.remarks : []), ...(view[part] ?? [])]);
    }
    play(view.playback);
    const request = (kind) => () => call("export", { held: entry.held, kind, t: Number(player.dataset.t) });
    offer({ query: entry.query, files: result.files.map(([label, kind]) => [label, request(kind)]), quietly });
  }

  async function choose(entry) {
    const turn = ++asked;
    try {
      const view = await call("view", entry.held);
      if (turn === asked) show(entry, view);
    } catch (error) {
      if (turn !== asked) return;
      list.querySelectorAll("input")[result.entries.indexOf(shown.entry)].checked = true;
      fillReport(root.querySelector("[data-part=notes]"), [{ kind: "error", text: error.message }]);
    }
  }

  function choice(entry, number) {
    const [label, input] = [make("label"), make("input")];
    Object.assign(input, { type: "radio", name: list.id, checked: number === result.chosen });
    input.addEventListener("change", () => choose(entry));
    label.append(input, make("bdi", "", entry.label));
    return label;
  }

  return (value) => {
    result = value;
    asked += 1;
    root.hidden = false;
    list.hidden = result.entries.length < 2;
    list.replaceChildren(make("legend", "sm-quiet", "Samples: choose one to play"), ...result.entries.map(choice));
    show(result.entries[result.chosen], result.view, result.opening);
  };
}
