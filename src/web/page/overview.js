// All cameras. Only those on the screen have their pictures fetched.
import {showAddDialog} from './add.js';
import {html, plural, repeat, setText} from './dom.js';
import {drawPicture, fetchPicture, inTurn, watchVisibility} from './picture.js';
import {cameraLink, describeAge, describeState, hasPicture} from './states.js';

const PICTURE_SECONDS = 2;

function describeActivity(stream) {
  const zones = stream.moving.filter(zone => zone !== 'all');
  if (stream.moving.length) return zones.length ? `Motion in ${zones.join(', ')}` : 'Motion now';
  return stream.last_event ? `Last event ${describeAge(stream.last_event)}` : 'No events yet';
}

class Card {
  constructor(name) {
    this.canvas = html('canvas', {width: 1, height: 1});
    this.reason = html('p', {class: 'reason'});
    this.badge = html('span');
    this.activity = html('span', {class: 'muted'});
    this.element = html('a', {class: 'card tile', href: cameraLink(name)},
      html('div', {class: 'frame'}, this.canvas, this.reason),
      html('div', {class: 'caption'}, html('strong', {}, name), this.badge, this.activity));
    this.pictureDue = 0;
  }

  update(stream) {
    this.stream = stream;
    const {word, tone, reason} = describeState(stream);
    this.badge.className = `badge ${tone}`;
    this.element.classList.toggle('down', !hasPicture(stream));
    this.element.classList.toggle('moving', word === 'Motion');
    setText(this.badge, word);
    setText(this.reason, hasPicture(stream) ? this.pictureError ?? '' : reason);
    setText(this.activity, describeActivity(stream));
  }

  async refreshPicture(signal) {
    if (!this.isVisible || !hasPicture(this.stream) || performance.now() < this.pictureDue) return;
    this.pictureDue = Infinity;
    await inTurn(async () => {
      if (!this.isVisible) return;
      const width = Math.min(640, this.element.clientWidth * devicePixelRatio);
      drawPicture(this.canvas, await fetchPicture(this.stream.name, width, false, signal), width);
      this.pictureError = null;
    }).catch(error => {
      this.pictureError = error.status === 403 ? 'This user may not see pictures.' : null;
    });
    this.pictureDue = this.isVisible ? performance.now() + 1000 * PICTURE_SECONDS : 0;
  }
}

export function showOverview({main, signal, followStatus}) {
  const cards = new Map();
  const byElement = new WeakMap();
  const observer = watchVisibility(signal, (element, isVisible) => {
    byElement.get(element).isVisible = isVisible;
    byElement.get(element).refreshPicture(signal);
  });
  const summary = html('p', {class: 'muted'});
  const search = html('input', {type: 'search', placeholder: 'Find a camera', 'aria-label': 'Find a camera', oninput: filter});
  const which = html('select', {'aria-label': 'Which cameras', onchange: filter},
    html('option', {value: ''}, 'All'), html('option', {value: 'moving'}, 'With motion'), html('option', {value: 'down'}, 'Down'));
  const add = html('button', {class: 'primary', hidden: true, onclick: showAddDialog}, 'Add camera');
  const grid = html('div', {class: 'grid'});
  const empty = html('p', {class: 'empty', hidden: true});
  main.append(html('div', {class: 'bar'}, html('div', {}, html('h1', {}, 'Cameras'), summary),
    html('div', {class: 'tools'}, search, which, add)), grid, empty);

  function filter() {
    for (const [name, card] of cards) {
      card.element.hidden = !name.toLowerCase().includes(search.value.toLowerCase()) ||
        (which.value !== '' && !card.element.classList.contains(which.value));
    }
    empty.hidden = [...cards.values()].some(card => !card.element.hidden);
    setText(empty, cards.size ? 'No camera matches.' : 'There are no cameras yet.');
  }

  function placeCards(names) {
    for (const name of cards.keys()) {
      if (names.includes(name)) continue;
      observer.unobserve(cards.get(name).element);
      cards.get(name).element.remove();
      cards.delete(name);
    }
    names.forEach((name, place) => {
      if (cards.has(name)) return;
      const card = new Card(name);
      cards.set(name, card);
      byElement.set(card.element, card);
      grid.insertBefore(card.element, grid.children[place] ?? null);
      observer.observe(card.element);
    });
  }

  followStatus(({streams, may_manage: mayManage}) => {
    placeCards(streams.map(stream => stream.name).sort(new Intl.Collator(undefined, {numeric: true}).compare));
    for (const stream of streams) cards.get(stream.name).update(stream);
    const moving = streams.filter(stream => stream.moving.length).length;
    const down = streams.filter(stream => describeState(stream).tone === 'bad').length;
    setText(summary, [plural(streams.length, 'camera'), moving && `${moving} with motion`, down && `${down} down`]
      .filter(Boolean).join(' · '));
    add.hidden = !mayManage;
    filter();
  });
  repeat(signal, 0.25, () => cards.forEach(card => card.refreshPicture(signal)));
}
