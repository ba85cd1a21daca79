// Fetches pictures and draws them the way up that they are displayed.
import {fetchFile} from './api.js';

// A browser has six connections to a server, and the rest of the page needs some.
const MOST_AT_ONCE = 3;
let running = 0;
const waiting = [];

export async function inTurn(task) {
  if (running === MOST_AT_ONCE) await new Promise(resolve => waiting.push(resolve));
  else running++;
  try {
    return await task();
  } finally {
    if (waiting.length) waiting.shift()();
    else running--;
  }
}

export async function fetchPicture(name, width, motion, signal) {
  const response = await fetchFile('picture', {name, width: Math.round(width), motion: motion ? 1 : null}, signal);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const end = bytes.indexOf(10);
  const facts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return {...facts, bitmap: await createImageBitmap(new Blob([bytes.subarray(end + 1)]))};
}

export async function fetchEventPicture(event, signal) {
  const response = await fetchFile('event-picture', {id: event.id}, signal);
  return {...event.picture, bitmap: await createImageBitmap(await response.blob())};
}

// Takes fractions of the decoded frame to fractions of the displayed one. The opposite rotation takes them back.
export function turn([x, y], rotation) {
  return [[x, y], [1 - y, x], [1 - x, 1 - y], [y, 1 - x]][Math.round(rotation / 90 + 4) % 4];
}

// Returns a function from pixels of a frame of that size to pixels of the canvas.
export function drawPicture(canvas, {bitmap, rotation, pixel_aspect: aspect}, width) {
  const quarters = Math.round(rotation / 90) % 4;
  const shape = bitmap.width * aspect / bitmap.height;
  canvas.width = Math.max(1, Math.round(width));
  canvas.height = Math.max(1, Math.round(quarters % 2 ? width * shape : width / shape));
  const [across, down] = quarters % 2 ? [canvas.height, canvas.width] : [canvas.width, canvas.height];
  const pen = canvas.getContext('2d');
  pen.imageSmoothingQuality = 'high';
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.rotate(quarters * Math.PI / 2);
  pen.drawImage(bitmap, -across / 2, -down / 2, across, down);
  pen.resetTransform();
  bitmap.close();
  return (x, y, frame) => {
    const [u, v] = turn([x / frame.width, y / frame.height], rotation);
    return [u * canvas.width, v * canvas.height];
  };
}

// Calls `onChange` with an element and whether it is on the screen or near it.
export function watchVisibility(signal, onChange) {
  const observer = new IntersectionObserver(entries => entries.forEach(entry => onChange(entry.target, entry.isIntersecting)),
    {rootMargin: '200px'});
  signal.addEventListener('abort', () => observer.disconnect());
  return observer;
}
