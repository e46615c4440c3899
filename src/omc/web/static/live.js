// Asks for the page again as often as it says, and more slowly while nobody looks.

import { countAgain, showBadge } from "./badge.js";
import { morph } from "./morph.js";

const HIDDEN_SECONDS = 10;
let timer, request, version;

export async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  let isLost = false;
  try {
    const response = await fetch(location.href, { signal, headers: version ? { "If-None-Match": version } : {} });
    isLost = !response.headers.has("ETag");
    if (!isLost && response.status !== 304) {
      show(new DOMParser().parseFromString(await response.text(), "text/html"));
      version = response.headers.get("ETag");
    }
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof TypeError)) throw error;
    isLost = true;
  }
  document.getElementById("lost").hidden = !isLost;
  schedule();
}

// After a form is reset, the page may be behind although the server's has not changed.
export function refreshWhole() {
  version = undefined;
  countAgain();
  return refresh();
}

function show(fresh) {
  const focused = document.activeElement.getAttribute("id");
  const following = [...document.querySelectorAll("[data-follow]")].filter(
    (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 24,
  );
  showBadge(fresh.title);
  morph(document.getElementById("main"), fresh.getElementById("main"));
  following.forEach(toTheEnd);
  if (focused && document.activeElement === document.body) {
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

const toTheEnd = (box) => (box.scrollTop = box.scrollHeight);
const period = () => Number(document.getElementById("main").dataset.every);

function schedule() {
  if (period()) timer = setTimeout(refresh, 1000 * Math.max(period(), document.hidden * HIDDEN_SECONDS));
}

document.addEventListener("visibilitychange", () => document.hidden || (period() && refresh()));
document.querySelectorAll("[data-follow]").forEach(toTheEnd);
schedule();
