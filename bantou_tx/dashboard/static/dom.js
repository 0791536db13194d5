// Describes elements, and brings the page in line with a description. Text only ever becomes text
// nodes. Elements are kept, so focus, selection, typed text and scroll positions are too.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/**
 * h("a.row.wide", {href}, "text", [more]). `key` names a child whose place may change. `oncreate`
 * is given the new element, and one with `ondraw` renders its own children there.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return new Description(tag || "div", { ...props, class: names || null }, flatten(rest));
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

function flatten(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Description ? child : String(child)));
}

export function render(parent, ...children) {
  patchChildren(parent, flatten(children));
}

export function isAtEnd() {
  const { scrollHeight, scrollTop, clientHeight } = document.documentElement;
  return scrollHeight - scrollTop - clientHeight < 8;
}

export const scrollToEnd = () => scrollTo(0, document.documentElement.scrollHeight);

function identity(child) {
  if (typeof child === "string") return "#text";
  const { key, class: names, ondraw } = child.props;
  return `${child.tag} ${key ?? names?.split(" ")[0]} ${Boolean(ondraw)}`;
}

function patchChildren(parent, children) {
  const spare = Map.groupBy(
    parent.childNodes,
    (node) => described.has(node) && identity(described.get(node)),
  );
  const nodes = children.map((child) => {
    const node = spare.get(identity(child))?.shift() ?? create(parent, child);
    patch(node, child);
    return node;
  });
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  const isDrawing = child.tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function patch(node, child) {
  const old = described.get(node);
  if (old === child) return;
  described.set(node, child);
  if (typeof child === "string") {
    node.data = child;
    return;
  }
  for (const name of Object.keys({ ...old?.props, ...child.props })) {
    if (old?.props[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  if (child.props.ondraw) child.props.ondraw(node);
  else patchChildren(node, child.children);
  if (!old) child.props.oncreate?.(node);
}

function setProp(node, name, value) {
  if (name === "key") return;
  if (name.startsWith("on")) node[name] = value ?? null;
  // The Content-Security-Policy allows no style attribute, but it does allow this.
  else if (name === "style")
    Object.entries(value ?? {}).forEach((pair) => node.style.setProperty(...pair));
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}
