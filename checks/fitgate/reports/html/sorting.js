for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, at) => {
    heading.querySelector("button").addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rows = [...table.tBodies[0].rows].sort((first, second) => {
        const [a, b] = [first.cells[at], second.cells[at]];
        if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
        if (a.dataset.n && b.dataset.n) return sign * (a.dataset.n - b.dataset.n);
        return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      });
      table.tBodies[0].append(...rows);
    });
  });
}
