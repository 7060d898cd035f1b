// The claims of the Results tab. The link names the one whose tables were opened last.

function mountClaims(root) {
  const report = root.querySelector(".sm-report");
  const offer = mountTakeaway(root.querySelector(".sm-takeaway"));
  const link = (name) => offer({ query: `tab=results${name ? `&claim=${name}` : ""}`, files: [] });
  report.addEventListener("toggle", ({ target }) => target.dataset.name && link(target.open && target.dataset.name), true);
  return ({ blocks, claim }) => {
    fillReport(report, blocks);
    const fold = [...report.querySelectorAll("[data-name]")].find((one) => one.dataset.name === claim);
    link(fold && claim);
    if (!fold) return;
    fold.open = true;
    fold.parentNode.scrollIntoView();
  };
}
