// Elements. Text from the release or its publisher is only ever set as text, never as HTML.

export const element = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function makeSvg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);

/** Buttons of which one is pressed, from `{value: label}`. Returns a function to show which. */
export function offer(id, labels, onPick) {
  const buttons = Object.entries(labels).map(([value, label]) =>
    make("button", { value, onclick: () => onPick(value) }, label),
  );
  element(id).replaceChildren(...buttons);
  element(id).hidden = buttons.length < 2;
  if (buttons.length > 1) element("choices").hidden = false;
  return (chosen) => buttons.forEach((button) => press(button, button.value === chosen));
}

/** Fill a table, whose first column names the rows. */
export function fillTable(table, caption, headings, rows) {
  const head = make("tr", {}, ...headings.map((text) => make("th", { scope: "col" }, text)));
  const body = rows.map(([name, ...cells]) =>
    make("tr", {}, make("th", { scope: "row" }, name), ...cells.map((text) => make("td", {}, text))),
  );
  table.replaceChildren(
    make("caption", {}, caption),
    make("thead", {}, head),
    make("tbody", {}, ...body),
  );
}

let tasks = 0;

/** Mark the map as busy until some work ends. */
export async function whileBusy(work) {
  element("map").setAttribute("aria-busy", ++tasks > 0);
  try {
    return await work;
  } finally {
    element("map").setAttribute("aria-busy", --tasks > 0);
  }
}

/** Let the browser draw and take input, in the middle of a long calculation. */
export const pause = () => new Promise((resume) => setTimeout(resume));
