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

// Times are shown in the reader's own zone from their second page on.
const zone = `attestary_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone.replaceAll("/", ":")}`;
if (!document.cookie.includes(zone)) document.cookie = `${zone}; path=/app; max-age=31536000; samesite=lax`;

for (const button of document.querySelectorAll("[data-choose-all]")) button.hidden = false;

document.addEventListener("click", (event) => {
  const all = event.target.closest("[data-choose-all]");
  if (all) {
    const boxes = [...all.form.querySelectorAll("[type=checkbox]")];
    const wanted = boxes.some((box) => !box.checked);
    for (const box of boxes) box.checked = wanted;
  }
  const link = event.target.closest("a[data-unfolds]");
  if (link) {
    event.preventDefault();
    const folded = document.querySelector(link.hash);
    folded.open = true;
    folded.querySelector("textarea")?.focus({ preventScroll: true });
    folded.scrollIntoView({ block: "center" });
  }
});

// A comment that was begun for an approval follows its writer into the rejection.
document.addEventListener("toggle", ({ target }) => {
  const from = document.querySelector("[data-carried]");
  const to = target.open && target.hasAttribute("data-takes-carried") && target.querySelector("textarea");
  if (!from?.value || !to || to.value) return;
  [to.value, from.value] = [from.value, ""];
  [to.form.dataset.guard, from.form.dataset.guard] = ["edited", ""];
}, true);

// A list refreshes only while it is looked at, and at once when it is looked at again.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden && event.target.hasAttribute("data-refreshes")) event.preventDefault();
});
document.addEventListener("visibilitychange", () => document.dispatchEvent(new Event("wake")));
