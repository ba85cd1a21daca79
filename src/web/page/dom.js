// Builds elements. Text only ever becomes text nodes, so a camera's name cannot be markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

// Leaves the element alone if nothing has changed, so that a selection and a screen reader are not disturbed.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Whatever had the keyboard's focus is found again by its data-key.
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat().filter(Boolean));
  if (key) focusOn(element, key);
}

export function focusOn(element, key) {
  [...element.querySelectorAll('[data-key]')].find(each => each.dataset.key === key)?.focus({preventScroll: true});
}

// Makes a field give up what has been typed in it, before what it belongs to changes.
export function finishTyping() {
  if (document.activeElement.matches('input')) document.activeElement.blur();
}

export function labelled(text, control, hint) {
  return html('label', {class: 'field'}, html('span', {}, text), control, hint && html('small', {}, hint));
}

export function showDialog(title, ...children) {
  const dialog = html('dialog', {'aria-label': title, onclose: () => dialog.remove()}, html('h2', {}, title), ...children);
  document.querySelector('main').append(dialog);
  dialog.showModal();
  return dialog;
}

// The name of a program or of an option keeps its spelling.
export function sentence(text) {
  return (/^(mvec|\w+_)/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1)) + (/[.?]$/.test(text) ? '' : '.');
}

export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function sleep(seconds) {
  return new Promise(resolve => setTimeout(resolve, 1000 * seconds));
}

// Calls `step` until the signal is aborted, with that pause between the calls, and not while the tab is hidden.
export async function repeat(signal, seconds, step) {
  while (!signal.aborted) {
    if (!document.hidden) await step();
    await sleep(document.hidden ? 0.5 : seconds);
  }
}
