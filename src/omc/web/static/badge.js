// How many runs need a person, on every page and in the tab's title.

const badge = document.getElementById("badge");
let title = document.title;

export function showBadge(pagesTitle = title) {
  const count = sessionStorage.waiting ?? "";
  title = pagesTitle;
  badge.textContent = count;
  badge.hidden = !count;
  document.title = count ? `(${count}) ${title}` : title;
}

export async function countAgain() {
  const response = await fetch(`${document.body.dataset.root}/waiting`).catch(() => null);
  if (response?.ok) sessionStorage.waiting = await response.text();
  showBadge();
}

async function keepCounting() {
  await countAgain();
  setTimeout(keepCounting, document.hidden ? 10_000 : 2000);
}

showBadge();
keepCounting();
