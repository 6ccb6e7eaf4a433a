// Copying, filtering and arrow keys. The page is whole without them. No text of a project is ever read as markup.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
document.documentElement.classList.add("scripted");

addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const code = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = "Copied";
  } catch {
    // Browsers give no clipboard to a page that is served over plain HTTP.
    getSelection().selectAllChildren(code);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

// A word matches from its start, so that t4 does not find us-east4.
const spaced = (text) => " " + text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();
const textOf = (node) =>
  node.nodeType === Node.TEXT_NODE ? node.data : node.matches(".copy") ? "" : [...node.childNodes].map(textOf).join(" ");
const texts = new Map();
const rowText = (row) => texts.get(row) ?? texts.set(row, spaced(textOf(row))).get(row);

// The grid heeds only the words that name one of its regions or GPUs.
function narrowGrid(words, key) {
  const parts = all(`[data-${key}]`).map((part) => [part, spaced(part.dataset[key])]);
  const own = words.filter((word) => parts.some(([, text]) => text.includes(word)));
  for (const [part, text] of parts) part.hidden = own.length > 0 && !own.some((word) => text.includes(word));
  return own.length > 0;
}

function narrow(typed) {
  const words = typed.split(/\s+/).map(spaced).filter((word) => word.trim());
  const regions = narrowGrid(words, "region");
  narrowGrid(words, "gpu");
  for (const section of all("section")) {
    const rows = all("[data-row]", section);
    for (const row of rows) row.hidden = !words.every((word) => rowText(row).includes(word));
    const narrowed = rows.length ? words.length > 0 : regions;
    const more = section.querySelector(".more");
    if (more && (narrowed || section.matches(".narrowed"))) more.open = narrowed;
    section.classList.toggle("narrowed", narrowed);
    for (const note of all(".unmatched", section)) note.hidden = !narrowed || rows.some((row) => !row.hidden);
  }
}

// A first letter matches thousands of rows, so it waits for a pause in the typing.
let pause;
document.getElementById("filter").addEventListener("input", ({ target }) => {
  clearTimeout(pause);
  pause = setTimeout(narrow, 200, target.value);
});

addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || !event.target.matches(".cell")) return;
  const column = event.target.parentElement.cellIndex;
  const sideways = event.key === "ArrowLeft" || event.key === "ArrowRight";
  const cells = all(".cell").filter((cell) => (sideways || cell.parentElement.cellIndex === column) && cell.checkVisibility());
  cells[cells.indexOf(event.target) + step]?.focus();
  event.preventDefault();
});
