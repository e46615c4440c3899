// Sends forms without leaving the page, so that a refusal loses nothing that was typed.

import { refreshWhole } from "./live.js";
import { EDITED } from "./morph.js";

const NOTICE_SECONDS = 6;
const root = document.body.dataset.root;
const notices = document.getElementById("notices");
const busy = new WeakSet();

function tell({ message, undo, has_warning }, kind = "") {
  const notice = document.getElementById("notice").content.firstElementChild.cloneNode(true);
  const [text, undoing, closing] = notice.children;
  text.textContent = message;
  notice.dataset.kind = kind;
  notice.role = kind === "refused" ? "alert" : "status";
  undoing.hidden = !undo;
  undoing.onclick = async () => {
    notice.remove();
    if (await post(root + undo)) await refreshWhole();
  };
  closing.onclick = () => notice.remove();
  notices.replaceChildren(notice);
  if (!kind && !undo && !has_warning) setTimeout(() => notice.remove(), 1000 * NOTICE_SECONDS);
}

async function post(url, body) {
  try {
    const response = await fetch(url, { method: "POST", body });
    const answer = await response.json();
    tell(answer, response.ok ? "" : "refused");
    return response.ok && answer;
  } catch {
    tell({ message: "The dashboard does not answer. Is `omc web` still running?" }, "refused");
    return false;
  }
}

// A button's action redraws the page, so the second click of a double click would hit whatever has taken its place.
let beganOnButton = false;
document.addEventListener(
  "click",
  (event) => {
    if (event.detail === 1) beganOnButton = Boolean(event.target.closest("button"));
    if (event.detail > 1 && beganOnButton) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if ((button?.getAttribute("formmethod") ?? form.getAttribute("method")) !== "post") return;
  event.preventDefault();
  if (busy.has(form) || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  busy.add(form);
  const waiting = setTimeout(() => tell({ message: "Working…" }, "working"), 400);
  const sent = new URLSearchParams(new FormData(form, button));
  const isAsSent = (name) => (form.elements.namedItem(name)?.value ?? null) === sent.get(name);
  const answer = await post(button?.getAttribute("formaction") ?? form.getAttribute("action"), sent);
  clearTimeout(waiting);
  busy.delete(form);
  if (!answer) return;
  if (Object.keys(answer.fill).length) {
    for (const [name, text] of Object.entries(answer.fill)) {
      if (isAsSent(name)) form.elements.namedItem(name).value = text;
    }
    return form.setAttribute(EDITED, "");
  }
  form.reset();
  form.closest("details[data-closes]")?.removeAttribute("open");
  if (answer.go) {
    sessionStorage.notice = JSON.stringify(answer);
    location.assign(root + answer.go);
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-ticks-all]")) {
    for (const box of target.form.querySelectorAll("[type=checkbox]")) box.checked = target.checked;
  } else if (target.type !== "checkbox" && target.form?.getAttribute("method") === "post") {
    target.form.setAttribute(EDITED, "");
  }
});

document.addEventListener("reset", ({ target }) => {
  target.removeAttribute(EDITED);
  refreshWhole();
});

addEventListener("beforeunload", (event) => {
  const fields = document.querySelectorAll(`[${EDITED}] :is(textarea, input)`);
  if ([...fields].some((field) => field.value !== field.defaultValue)) event.preventDefault();
});

if (sessionStorage.notice) tell(JSON.parse(sessionStorage.notice));
sessionStorage.removeItem("notice");
