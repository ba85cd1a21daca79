// Past events with their pictures, newest first.
import {get} from './api.js';
import {html, labelled, refill, repeat, sentence, setText, showDialog} from './dom.js';
import {drawBox} from './overlay.js';
import {drawPicture, fetchEventPicture, inTurn, watchVisibility} from './picture.js';
import {cameraLink, describeEvent} from './states.js';

function describeTime(event) {
  const when = new Date(1000 * event.time).toLocaleString(undefined, {dateStyle: 'medium', timeStyle: 'medium'});
  if (event.event !== 'motion_start') return when;
  return `${when} · ${event.end ? `${Math.max(1, Math.round(event.end.duration))} s` : 'ongoing'}`;
}

async function paint(canvas, event, width, signal) {
  const place = drawPicture(canvas, await fetchEventPicture(event, signal), width);
  if (event.box) drawBox(canvas, place, event, event.box);
}

function frameFor(event, canvas) {
  return html('div', {class: 'frame'}, canvas, !event.picture && html('p', {class: 'reason'}, 'No picture'));
}

function enlarge(event, signal) {
  const canvas = html('canvas', {role: 'img', 'aria-label': describeEvent(event)});
  const dialog = showDialog(`${event.stream}: ${describeEvent(event)}`, frameFor(event, canvas),
    html('div', {class: 'actions'}, html('span', {class: 'muted'}, describeTime(event)),
      html('a', {class: 'button', href: cameraLink(event.stream)}, 'Open camera'),
      html('button', {class: 'primary', autofocus: true, onclick: () => dialog.close()}, 'Close')));
  dialog.classList.add('wide');
  if (event.picture) paint(canvas, event, dialog.clientWidth * devicePixelRatio, signal).catch(() => {});
}

// `most` limits the list. Without it, the list offers earlier events.
export class EventList {
  constructor(signal, most) {
    Object.assign(this, {signal, most, entries: new Map(), painters: new WeakMap()});
    this.grid = html('div', {class: 'grid small'});
    this.note = html('p', {class: 'empty', hidden: true});
    this.more = html('button', {class: 'more', hidden: true, onclick: () => this.load(true)}, 'Earlier events');
    this.element = html('div', {}, this.grid, this.note, this.more);
    this.observer = watchVisibility(signal, (element, isVisible) => isVisible && this.painters.get(element)?.());
    repeat(signal, 3, () => this.filter && this.load(false));
  }

  show(filter) {
    this.filter = filter;
    this.clear();
    this.load(false);
  }

  clear() {
    this.observer.disconnect();
    this.entries.clear();
    this.grid.replaceChildren();
  }

  makeEntry(event) {
    const canvas = html('canvas', {width: 1, height: 1});
    const entry = {time: html('span', {class: 'muted'})};
    entry.element = html('button', {class: 'card tile', onclick: () => enlarge(entry.event, this.signal)},
      frameFor(event, canvas),
      html('div', {class: 'caption'}, html('strong', {}, describeEvent(event)),
        !this.filter.name && html('span', {class: 'source'}, event.stream), entry.time));
    this.painters.set(entry.element, () => {
      this.observer.unobserve(entry.element);
      inTurn(() => paint(canvas, event, entry.element.clientWidth * devicePixelRatio, this.signal)).catch(() => {});
    });
    if (event.picture) this.observer.observe(entry.element);
    return entry;
  }

  sorted() {
    return [...this.entries.values()].sort((a, b) => b.event.time - a.event.time || b.event.id - a.event.id);
  }

  merge(events) {
    for (const event of events) {
      if (!this.entries.has(event.id)) this.entries.set(event.id, this.makeEntry(event));
      this.entries.get(event.id).event = event;
      setText(this.entries.get(event.id).time, describeTime(event));
    }
    this.sorted().forEach(({element, event}, place) => {
      if (place >= this.most) {
        element.remove();
        this.entries.delete(event.id);
      } else if (!element.isConnected) {
        this.grid.insertBefore(element, this.grid.children[place] ?? null);
      }
    });
  }

  async load(isEarlier) {
    const {filter} = this;
    const oldest = isEarlier && this.sorted().at(-1).event;
    try {
      const page = await get('events', oldest ? {...filter, until: oldest.time, before: oldest.id} : filter);
      if (filter !== this.filter) return;
      // After so many new events, the list would have a gap.
      if (!isEarlier && page.has_more && !page.events.some(event => this.entries.has(event.id))) this.clear();
      if (isEarlier || !this.entries.size) this.more.hidden = !page.has_more || Boolean(this.most);
      this.merge(page.events.slice(0, this.most));
      setText(this.note, 'No events.');
    } catch (error) {
      setText(this.note, sentence(error.message));
    }
    this.note.hidden = this.entries.size > 0;
  }
}

export function showEvents({main, signal, query, followStatus}) {
  document.title = 'Events · mvecd';
  const list = new EventList(signal);
  const controls = {
    name: html('select'),
    place: html('select'),
    from: html('input', {type: 'datetime-local', value: query.get('from')}),
    until: html('input', {type: 'datetime-local', value: query.get('until')}),
  };

  // A camera that has been removed can still be asked for by its address.
  function offer(select, everything, names, chosen = select.value) {
    const values = [...new Set([...names, chosen].filter(Boolean))].sort();
    if (select.length && values.join('/') === [...select.options].slice(1).map(option => option.value).join('/')) return;
    refill(select, html('option', {value: ''}, everything), values.map(value => html('option', {value}, value)));
    select.value = chosen ?? '';
  }

  async function offerPlaces() {
    const name = controls.name.value;
    const places = await get('places', {name}).catch(() => []);
    if (name === controls.name.value) offer(controls.place, 'All zones and lines', places);
  }

  function apply() {
    const values = Object.fromEntries(Object.entries(controls).map(([key, control]) => [key, control.value]).filter(([, value]) => value));
    history.replaceState(null, '', `#/events?${new URLSearchParams(values)}`);
    const seconds = text => text && new Date(text).getTime() / 1000;
    list.show({...values, from: seconds(values.from), until: seconds(values.until)});
    offerPlaces();
  }

  offer(controls.name, 'All cameras', [], query.get('name'));
  offer(controls.place, 'All zones and lines', [], query.get('place'));
  controls.name.addEventListener('change', () => {
    controls.place.value = '';
  });
  main.append(html('div', {class: 'bar'}, html('h1', {}, 'Events')),
    html('div', {class: 'filters', onchange: apply}, labelled('Camera', controls.name), labelled('Zone or line', controls.place),
      labelled('From', controls.from), labelled('Until', controls.until)),
    list.element);
  apply();
  followStatus(({streams}) => offer(controls.name, 'All cameras', streams.map(stream => stream.name)));
}
