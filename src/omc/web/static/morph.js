// Makes the page like a newer one by changing only what differs, so that focus, scroll and selection stay.

// A form that has been typed in is left whole: its hidden fields say which version the text builds on.
export const EDITED = "data-edited";

const keyOf = (node) => node.getAttribute?.("id") ?? node.nodeName;
const holdsAnEdit = (node) => node.matches?.(`[${EDITED}], :has([${EDITED}])`);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  if (old.hasAttribute(EDITED) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  const kept = new Set();
  for (const node of [...spare.values()].flat()) {
    if (holdsAnEdit(node)) kept.add(node);
    else node.remove();
  }
  let at = old.firstChild;
  for (const [was, now] of pairs) {
    // Moving an element takes its focus and scroll, so text is moved around it instead.
    while (kept.has(at) || (was instanceof Element && at instanceof Text)) at = at.nextSibling;
    if (was && was === at) at = at.nextSibling;
    else old.insertBefore(was ?? now, at);
    if (was) morph(was, now);
  }
}
