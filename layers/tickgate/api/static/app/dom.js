// Building elements, and bringing those on screen up to date. No string is ever parsed as markup.

const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

/** `h("a.button", { href }, "Edit")`. The attributes may be left out. */
export const h = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

function builder(namespace) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElementNS(namespace, tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (HANDLERS.includes(name)) element[name] = value;
      else if (!absent(value)) element.setAttribute(name, value === true ? "" : value);
    }
    element.classList.add(...classes);
    element.append(...nodesOf(children));
    return element;
  };
}

const absent = (value) => value === null || value === undefined || value === false;

/** An absent child keeps its place, so that its siblings line up from one refresh to the next. */
const nodesOf = (children) =>
  children.flat(Infinity).map((child) => {
    if (child instanceof Node) return child;
    return absent(child) ? new Comment() : new Text(child);
  });

/**
 * Give `parent` these children, keeping each node that is there already, and with it the focus,
 * the selection and whatever has been typed. Nodes match by `data-key`, or else by position.
 */
export function update(parent, ...children) {
  const identity = (node, position) => `${node.nodeName} ${node.dataset?.key ?? position}`;
  const old = new Map([...parent.childNodes].map((node, at) => [identity(node, at), node]));
  const wanted = nodesOf(children).map((fresh, at) => {
    const kept = old.get(identity(fresh, at));
    old.delete(identity(fresh, at));
    return kept ? imitate(kept, fresh) : fresh;
  });
  for (const gone of old.values()) gone.remove();
  // Moving a node would blur it, so the focused one stays put and the others move around it.
  let cursor = parent.firstChild;
  for (const node of wanted) {
    if (node === cursor || node.contains(document.activeElement)) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

function imitate(node, fresh) {
  if (node instanceof CharacterData) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of HANDLERS) node[name] = fresh[name];
  update(node, [...fresh.childNodes]);
  return node;
}

/** Calls `act` once the events have stopped for a moment, as when someone pauses in typing. */
export function debounced(act) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(act, 200, ...values);
  };
}
