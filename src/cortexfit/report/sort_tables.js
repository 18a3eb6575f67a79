// Sorts a table by the column whose heading is clicked. A second click reverses the order.
const collator = new Intl.Collator(undefined, { numeric: true });

function compareCells(first, second, isNumeric) {
  if (!isNumeric) return collator.compare(first, second);
  const [a, b] = [first, second].map((text) => parseFloat(text.replace("inf", "Infinity")));
  return (a > b) - (a < b);
}

function sortTable(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const rows = [...table.tBodies[0].rows].sort((...pair) => {
    const [first, second] = pair.map((row) => row.cells[heading.cellIndex].textContent);
    if (!first || !second) return !first - !second; // Empty cells are always last.
    return sign * compareCells(first, second, heading.classList.contains("number"));
  });
  table.tBodies[0].append(...rows);
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => sortTable(heading));
}
