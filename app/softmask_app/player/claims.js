// The claims of the Results tab. Each is plotted as intervals, beside the paper's own figures.

// Each measure has an axis, on which further right is better for the claim. At `equal` neither system is ahead.
const GAP_AXES = {
  accuracy: { title: "Accuracy gained", about: "how much more often the task is met, in points", equal: 0, scale: (gap) => gap, label: signedPoints },
  perplexity: { title: "Fluency gained", about: "how many times lower the perplexity is: a judge's surprise at the text", equal: 1, scale: Math.log, label: timesAsGood },
  time: { title: "Speed gained", about: "how many times as fast it is, give or take the timing's noise", equal: 1, scale: Math.log, label: timesAsGood },
};
const VERDICT_MARKS = { 1: "✓", 0: "?", "-1": "✗" };

function signedPoints(gap) {
  const size = Math.abs(gap).toFixed(1);
  return Number(size) === 0 ? size : `${gap > 0 ? "+" : "−"}${size}`;
}

function timesAsGood(ratio) {
  return `${ratio.toFixed(2)}×`;
}

// Return a function that places a figure of this measure, from 0 to 100, so that all the `gaps` fit.
function gapPlacer(measure, gaps) {
  const { equal, scale } = GAP_AXES[measure];
  const figures = gaps.filter((gap) => gap.measure === measure).flatMap((gap) => [...(gap.interval ?? []), gap.paper ?? equal]);
  const scaled = [equal, ...figures].map(scale);
  const low = Math.min(...scaled);
  const span = Math.max(...scaled) - low || 1;
  return (figure) => 4 + (92 * (scale(figure) - low)) / span;
}

function describeGap(gap) {
  const { label } = GAP_AXES[gap.measure];
  const paper = gap.paper === null ? "" : ` The paper has ${label(gap.paper)}.`;
  if (gap.ours === null) return `We have no figure for this.${paper}`;
  const reason = gap.is_dull ? "since the more fluent text is also duller" : "since it could be chance";
  const counts = gap.sign ? `It counts ${gap.sign > 0 ? "for" : "against"} the claim.` : `It doesn't count, ${reason}.`;
  return `We measured ${label(gap.ours)}, from ${gap.interval.map(label).join(" to ")}. ${counts}${paper}`;
}

function makeGap(gap, placeOf) {
  const { equal, label } = GAP_AXES[gap.measure];
  const track = make("span", "sm-track");
  const mark = (className, figure) => {
    const node = make("i", className);
    node.style.left = `${placeOf(figure)}%`;
    track.append(node);
    return node;
  };
  mark("sm-equal", equal);
  if (gap.paper !== null) mark("sm-diamond", gap.paper);
  if (gap.ours !== null) {
    const [low, high] = gap.interval;
    mark("sm-range", low).style.width = `${placeOf(high) - placeOf(low)}%`;
    mark("sm-dot", gap.ours);
  }

  const remark = gap.sign ? VERDICT_MARKS[gap.sign] : gap.is_dull ? "dull" : "";
  const ours = make("span", "sm-ours", gap.ours === null ? "–" : `${label(gap.ours)} ${remark}`.trim());
  const paper = make("span", "sm-printed", gap.paper === null ? "" : `◆ ${label(gap.paper)}`);
  const row = make("div", "sm-gap");
  row.append(make("span", "", gap.about), track, ours, paper);
  row.dataset.sign = gap.sign;
  row.title = describeGap(gap);
  place(row, { role: "img", "aria-label": `${gap.about}. ${row.title}` });
  return row;
}

// Plot two systems' gaps, with a panel for each measure. `card` knows the axes, and which of them were explained above.
function makeComparison({ title, gaps }, isTitled, card) {
  const comparison = make("div", "sm-comparison");
  if (isTitled) comparison.append(make("p", "sm-versus sm-quiet", title));
  for (const measure of new Set(gaps.map((gap) => gap.measure))) {
    const axis = GAP_AXES[measure];
    const isFirst = !card.explained.has(measure);
    card.explained.add(measure);
    const heading = make("p", `sm-axis${isFirst ? "" : " sm-repeated"}`);
    heading.append(make("b", "", `${axis.title} →`), isFirst ? ` ${axis.about}` : "");
    const placeOf = gapPlacer(measure, card.gaps);
    const panel = make("div", "sm-gaps");
    panel.append(heading, ...gaps.filter((gap) => gap.measure === measure).map((gap) => makeGap(gap, placeOf)));
    comparison.append(panel);
  }
  return comparison;
}

// The tables have thousands of cells, so a fold is filled only when it is first opened.
function makeLazyFold(summary, blocks) {
  const fold = makeFold({ summary, parts: [] });
  fold.addEventListener("toggle", () => fillReport(fold.lastChild, blocks), { once: true });
  return fold;
}

// A heading is also the link to its own part of the tab.
function makeLinkedHeading(tag, text, query) {
  const anchor = make("a", "", text);
  anchor.href = `?${query}`;
  const heading = make(tag);
  heading.append(anchor);
  return heading;
}

function makeClaim(claim, card, tables) {
  const query = `tab=results&claim=${claim.name}`;
  const badge = make("p", "sm-badge", `${VERDICT_MARKS[claim.sign]} ${claim.verdict}`);
  badge.dataset.sign = claim.sign;
  const words = make("div", "sm-claimed");
  words.append(makeLinkedHeading("h3", claim.claim, query), badge, make("p", "sm-quiet", claim.meaning));

  const plots = make("div", "sm-plots");
  plots.append(...claim.comparisons.map((one) => makeComparison(one, claim.comparisons.length > 1, card)));
  const evidence = { kind: "text", text: claim.evidence };
  if (!claim.comparisons.length) plots.append(makeBlock(evidence));

  const fold = makeLazyFold("The figures behind it", [evidence, ...claim.tables.flatMap((name) => tables[name].blocks)]);
  const section = make("section", "sm-claim");
  section.dataset.query = query;
  section.append(words, plots, fold);
  return section;
}

// Say how many of the claims held, such as "3 held, 1 failed and 3 can't be told".
function tallyClaims(claims) {
  const counts = new Map();
  const sorted = [1, -1, 0].flatMap((sign) => claims.filter((claim) => claim.sign === sign));
  for (const { verdict } of sorted) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  return new Intl.ListFormat("en-GB").format([...counts].map(([verdict, count]) => `${count} ${verdict.toLowerCase()}`));
}

function makeCard({ name, title, rule, claims }, about, tables) {
  const query = `tab=results&part=${name}`;
  const gaps = claims.flatMap((claim) => claim.comparisons).flatMap((comparison) => comparison.gaps);
  const card = { gaps, explained: new Set() };
  const section = make("section", "sm-card");
  section.dataset.query = query;
  section.append(
    makeLinkedHeading("h2", `${title}: ${tallyClaims(claims)}`, query),
    about,
    ...claims.map((claim) => makeClaim(claim, card, tables)),
    makeFold({ summary: "How a verdict is reached", parts: [{ kind: "text", text: rule }] }),
  );
  return section;
}

function makeTableFold([name, { title, blocks }]) {
  const holder = make("div");
  holder.dataset.query = `tab=results&part=${name}`;
  holder.append(makeLazyFold(title, blocks));
  return holder;
}

// The page's address is the link to whatever was opened last.
function mountClaims(root) {
  const offer = mountTakeaway(root.querySelector(".sm-takeaway"));
  const link = (node) => offer({ query: node?.closest("[data-query]")?.dataset.query ?? "tab=results", files: [] });
  root.addEventListener("toggle", ({ target }) => link(target.open ? target : null), true);
  root.addEventListener("click", (event) => {
    if (!event.target.matches(":is(h2, h3) > a") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    link(event.target);
  });

  return ({ cards, tables, linked }) => {
    const about = (card) => root.querySelector(`[data-about="${card.name}"]`).content.cloneNode(true);
    root.querySelector(".sm-cards").replaceChildren(...cards.map((card) => makeCard(card, about(card), tables)));
    root.querySelector(".sm-tables").replaceChildren(...Object.entries(tables).map(makeTableFold));
    root.hidden = false;

    const wanted = linked.claim ? `tab=results&claim=${linked.claim}` : `tab=results&part=${linked.part}`;
    const part = [...root.querySelectorAll("[data-query]")].find((one) => one.dataset.query === wanted);
    link(part);
    if (!part) return;
    if (!part.matches(".sm-card")) part.querySelector("details").open = true;
    part.scrollIntoView();
  };
}
