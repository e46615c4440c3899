import "./comments.js";
import "./forms.js";

document.getElementById("theme").addEventListener("change", ({ target }) => {
  document.documentElement.dataset.theme = target.value;
  // A cookie, since the port changes and takes the browser's other storage with it.
  document.cookie = `omc-theme=${target.value}; path=/; max-age=31536000; samesite=strict`;
});

document.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (key === "Enter" && (ctrlKey || metaKey)) return target.form?.requestSubmit();
  if (ctrlKey || metaKey || altKey || target.matches("input:not([type=checkbox]), textarea, select")) return;
  if (key === "u") return document.querySelector("#notices .undo:not([hidden])")?.click();
  const items = [...document.querySelectorAll("[data-item]")];
  const at = items.findLastIndex(
    (item) => item === target || item.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  const wanted = { "/": document.querySelector("[type=search]"), j: items[at + 1], k: items[at - 1] }[key];
  if (wanted) {
    event.preventDefault();
    wanted.focus();
  }
});
