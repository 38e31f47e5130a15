// Comforts in the template editor: line numbers, and a fault's link selects its line.
"use strict";

const source = document.querySelector("textarea.source");
if (source) {
  const frame = Object.assign(document.createElement("div"), {className: "numbered"});
  const numbers = document.createElement("pre");
  numbers.setAttribute("aria-hidden", "true");
  numbers.inert = true;
  source.replaceWith(frame);
  frame.append(source, numbers);

  const count = () => { numbers.textContent = source.value.split("\n").map((_, index) => index + 1).join("\n"); };
  count();
  source.addEventListener("input", count);
  source.addEventListener("scroll", () => { numbers.scrollTop = source.scrollTop; });

  document.addEventListener("click", (event) => {
    const line = Number(event.target.closest("[data-line]")?.dataset.line);
    if (!line) return;
    event.preventDefault();
    const lines = source.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    source.focus();
    source.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    source.scrollTop = (line - 6) * parseFloat(getComputedStyle(source).lineHeight);
  });
}
