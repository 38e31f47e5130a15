// Comforts only: every page works without this file.
"use strict";

document.addEventListener("input", (event) => {
  const form = event.target.form;
  if (form?.hasAttribute("data-guard")) form.dataset.guard = "edited";
});

// Sending one form also leaves behind what was typed in another.
let sending = null;
document.addEventListener("submit", (event) => {
  if (!event.defaultPrevented) sending = event.target;
});

window.addEventListener("beforeunload", (event) => {
  const edited = [...document.querySelectorAll('form[data-guard="edited"]')];
  if (edited.some((form) => form !== sending)) event.preventDefault();
  sending = null;
});

document.addEventListener("keydown", (event) => {
  const open = event.key === "Escape" && event.target.closest?.("details.menu[open], details.confirm[open]");
  if (!open) return;
  open.open = false;
  open.querySelector("summary").focus();
});
