// Pointing at a line lights its counterparts. A click, or focus, also scrolls the other pane to them.
for (const panes of document.querySelectorAll(".panes")) {
  const blocks = [...panes.querySelectorAll("[data-links]")];
  const linksOf = (block) => block.dataset.links.split(" ");

  const light = (chosen) => {
    const links = linksOf(chosen);
    const partners = blocks.filter(
      (block) => block.parentNode !== chosen.parentNode && linksOf(block).some((link) => links.includes(link)),
    );
    for (const block of blocks) block.classList.toggle("lit", block === chosen || partners.includes(block));
    return partners;
  };

  const bringLevel = (chosen) => {
    const [partner] = light(chosen);
    if (partner) partner.parentNode.scrollTop = partner.offsetTop - (chosen.offsetTop - chosen.parentNode.scrollTop);
  };

  for (const pane of panes.children) {
    const first = pane.querySelector("[data-links]");
    if (first && first.offsetTop > pane.clientHeight / 2) pane.scrollTop = first.offsetTop - pane.clientHeight / 4;
  }

  for (const block of blocks) {
    block.addEventListener("mouseenter", () => light(block));
    block.addEventListener("focus", () => bringLevel(block));
    block.addEventListener("click", () => bringLevel(block));
  }
}
