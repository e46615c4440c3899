// Comments on lines of the diff. They are kept for the tab, so that those on several files' pages go as one reply.

import { EDITED } from "./morph.js";

const FORM = "line-comments";
const storageKey = () => `comments ${document.getElementById(FORM).dataset.run}`;
const drafts = () => JSON.parse(sessionStorage.getItem(storageKey()) ?? "{}");
const keyOf = ({ path, line, is_removed }) => JSON.stringify([path, line, is_removed]);

function placeOf(row) {
  const is_removed = !row.dataset.new;
  const line = Number(is_removed ? row.dataset.old : row.dataset.new);
  return { path: row.parentElement.dataset.path, line, is_removed, code: row.textContent.slice(1) };
}

function save(place, text) {
  const all = drafts();
  if (text.trim()) all[keyOf(place)] = { ...place, text };
  else delete all[keyOf(place)];
  sessionStorage.setItem(storageKey(), JSON.stringify(all));
  showCount();
}

function showCount() {
  const { length } = Object.keys(drafts());
  document.getElementById("comment-count").textContent = length ? `with ${length} comment${length > 1 ? "s" : ""}` : "";
}

function openBox(row, text = "") {
  if (row.nextElementSibling?.matches(".comment")) return row.nextElementSibling.firstElementChild;
  const box = document.getElementById("comment").content.firstElementChild.cloneNode(true);
  const [field, remove] = box.children;
  const place = placeOf(row);
  box.id = `comment ${keyOf(place)}`;
  field.ariaLabel = `Comment on ${place.path}, line ${place.line}`;
  field.defaultValue = text;
  field.oninput = () => save(place, (field.defaultValue = field.value));
  remove.onclick = () => {
    save(place, "");
    box.remove();
  };
  row.after(box);
  return field;
}

document.addEventListener("click", ({ target }) => {
  const isLine = target.matches(".diff[data-path] > [data-old]:not(.hunk)");
  if (isLine && getSelection().isCollapsed) openBox(target).focus();
});

document.addEventListener("formdata", ({ target, formData }) => {
  if (target.id === FORM) formData.set("comments", JSON.stringify(Object.values(drafts())));
});

document.addEventListener("reset", ({ target }) => {
  if (target.id !== FORM) return;
  sessionStorage.removeItem(storageKey());
  document.querySelectorAll(`.comment[${EDITED}]`).forEach((box) => box.remove());
});

if (document.getElementById(FORM)) {
  const kept = drafts();
  for (const row of Object.keys(kept).length ? document.querySelectorAll(".diff > [data-old]:not(.hunk)") : []) {
    const draft = kept[keyOf(placeOf(row))];
    if (draft) openBox(row, draft.text);
  }
  showCount();
}
