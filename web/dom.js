// Everything that a job wrote reaches the page through these, as text. The page's policy forbids parsing it as HTML.

export const find = (selector) => document.querySelector(selector);

/** `make("li.row", {title}, ...children)`. Children that are false or missing are left out. */
export function make(tagAndClasses, properties, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const { style, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  element.classList.add(...classes);
  Object.assign(element.style, style);
  element.append(...children.filter(Boolean));
  return element;
}

function reshape(element, model) {
  for (const name of element.getAttributeNames()) if (!model.hasAttribute(name)) element.removeAttribute(name);
  for (const { name, value } of model.attributes) {
    if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  if ("checked" in model) element.checked = model.checked;
  fill(element, ...model.childNodes);
}

/** Changes only what differs, so that a click, the focus and a selection outlast an update. */
export function fill(element, ...children) {
  const wanted = children.filter(Boolean).map((child) => (typeof child === "string" ? new Text(child) : child));
  wanted.forEach((child, index) => {
    const present = element.childNodes[index];
    if (!present) element.append(child);
    else if (present.tagName && present.tagName === child.tagName) reshape(present, child);
    else if (!present.isEqualNode(child)) present.replaceWith(child);
  });
  while (element.childNodes.length > wanted.length) element.lastChild.remove();
}

/** Shows the element only if it has something to say. */
export function say(element, text) {
  fill(element, text);
  element.hidden = !text;
}

export const percent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
export const bar = (share) => make("span.bar", {}, make("span", { style: { width: percent(share) } }));
