// Makes an element equal to a fresh copy by changing only what differs, so that focus, the selection,
// scroll positions and open panels survive a live update.

const isAlike = (node, fresh) => node.nodeName === fresh.nodeName && (node.id || "") === (fresh.id || "");

// Moving a node would take the focus and the selection out of it.
function isInUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || (!selection.isCollapsed && selection.containsNode(node, true));
}

export function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = fresh.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

function morphChildren(parent, fresh) {
  const unmatched = [...parent.childNodes];
  const children = [...fresh.childNodes].map((wanted) => {
    const place = unmatched.findIndex((child) => isAlike(child, wanted));
    if (place < 0) return wanted;
    const [child] = unmatched.splice(place, 1);
    morph(child, wanted);
    return child;
  });
  for (const child of unmatched) child.remove();

  let next = parent.firstChild;
  for (const child of children) {
    if (child !== next && child.parentNode === parent && isInUse(child)) {
      const passed = [];
      for (; next !== child; next = next.nextSibling) passed.push(next);
      child.after(...passed);
    }
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
