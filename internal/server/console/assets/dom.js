// Every element is made here, and every string becomes a text node or an
// attribute's value. Nothing in the console parses markup.

/** Makes an element from "tag.class.class", optional attributes, and children. */
export function h(name, ...content) {
  const [tag, ...classes] = name.split(".");
  return furnish(document.createElement(tag), classes, content);
}

/** Makes an SVG element, as h does. */
export function svg(name, ...content) {
  const [tag, ...classes] = name.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

function furnish(element, classes, content) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) setAttribute(element, name, value === true ? "" : value);
  }
  element.append(...present(content));
  return element;
}

function setAttribute(element, name, value) {
  // The content security policy forbids the attribute, and allows the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/**
 * Is fill for live content: it changes only what differs, so that focus, selection
 * and open details survive a refresh. An element with a data-id keeps to that id
 * as others come and go. The new children must have no listeners.
 */
export function patch(element, ...children) {
  morph(element, h("div", children));
}

function morph(element, model) {
  const wanted = [...model.childNodes];
  const ids = new Set(wanted.map((node) => node.dataset?.id));
  for (const old of [...element.children]) if (old.dataset.id && !ids.has(old.dataset.id)) old.remove();
  wanted.forEach((node, i) => {
    const old = element.childNodes[i];
    if (!old || old.dataset?.id !== node.dataset?.id) element.insertBefore(node, old ?? null);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old.nodeType === Node.TEXT_NODE) {
      if (old.data !== node.data) old.data = node.data;
    } else {
      for (const name of old.getAttributeNames()) if (name !== "open" && !node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (name !== "open" && old.getAttribute(name) !== value) setAttribute(old, name, value);
      morph(old, node);
    }
  });
  while (element.childNodes.length > wanted.length) element.lastChild.remove();
}
