// One camera: its live picture with the motion over it, its settings, and its latest events.
import {post} from './api.js';
import {html, repeat, sentence, setText, showDialog, sleep} from './dom.js';
import {EventList} from './events.js';
import {drawArrows, drawBox} from './overlay.js';
import {drawPicture, fetchPicture} from './picture.js';
import {Settings} from './settings.js';
import {describeState, hasPicture} from './states.js';

const MOST_PICTURES_A_SECOND = 12;

function describeVideo(stream) {
  return [stream.url, stream.width && `${stream.width}×${stream.height}`, stream.codec,
    stream.bit_rate && `${(stream.bit_rate / 1e6).toFixed(1)} Mbit/s`].filter(Boolean).join(' · ');
}

function confirmRemoval(stream) {
  const problem = html('p', {class: 'problem', role: 'alert'});
  const remove = () => post('remove', {name: stream.name}).then(() => {
    location.hash = '#/';
  }, error => setText(problem, sentence(error.message)));
  const dialog = showDialog(`Remove ${stream.name}?`,
    html('p', {}, stream.origin === 'added' ? 'Its zones and its login are forgotten. Its past events stay.'
      : 'It comes back when the daemon reloads or restarts, unless you also take it out of the daemon’s configuration.'),
    problem,
    html('div', {class: 'actions'}, html('button', {onclick: () => dialog.close()}, 'Cancel'),
      html('button', {class: 'danger', onclick: remove}, 'Remove')));
}

// The browser remembers it.
function toggle(label) {
  const input = html('input', {type: 'checkbox', checked: localStorage.getItem(label) !== 'no',
    onchange: () => localStorage.setItem(label, input.checked ? 'yes' : 'no')});
  return {input, element: html('label', {class: 'toggle'}, input, label)};
}

export function showCamera({main, signal, query, followStatus}) {
  const name = query.get('name') ?? '';
  document.title = `${name} · mvecd`;
  const settings = new Settings(name);
  const {editor} = settings;
  const events = new EventList(signal, 12);
  const [arrows, objects] = [toggle('Arrows'), toggle('Objects')];
  const badge = html('span');
  const facts = html('p', {class: 'muted'});
  const remove = html('button', {class: 'danger', hidden: true, onclick: () => confirmRemoval(stream)}, 'Remove camera');
  const canvas = html('canvas', {width: 640, height: 360, role: 'img', 'aria-label': `Live picture of ${name}`});
  const reason = html('p', {class: 'reason'});
  const stage = html('div', {class: 'stage'}, canvas, reason, editor.element);
  let stream = null;
  main.append(
    html('div', {class: 'bar'}, html('div', {}, html('div', {class: 'title'}, html('h1', {}, name), badge), facts)),
    html('div', {class: 'workspace'},
      html('div', {class: 'stack'}, html('div', {class: 'screen'}, stage),
        html('div', {class: 'controls'}, settings.toolbar, html('div', {class: 'tools'}, arrows.element, objects.element))),
      html('div', {class: 'stack'}, settings.panel, remove)),
    html('div', {class: 'bar'}, html('h2', {}, 'Latest events'), html('a', {href: `#/events?${new URLSearchParams({name})}`}, 'All events')),
    events.element);
  events.show({name});
  addEventListener('keydown', event => {
    if (event.key !== 'Escape' || document.querySelector('dialog')) return;
    editor.startDraft(null);
    settings.select(null);
  }, {signal});

  async function showPicture() {
    const width = stage.clientWidth * devicePixelRatio;
    const picture = await fetchPicture(name, Math.min(width, 1920), stream.state === 'running', signal);
    const {motion, rotation} = picture;
    const place = drawPicture(canvas, picture, width);
    stage.style.setProperty('--shape', canvas.width / canvas.height);
    settings.turn(rotation);
    if (motion && arrows.input.checked) drawArrows(canvas, place, motion);
    for (const object of motion && objects.input.checked ? motion.objects : []) drawBox(canvas, place, motion, object.box, `${object.id}`);
    setText(reason, '');
    if (!motion) await sleep(1);
  }

  repeat(signal, 0, () => Promise.all([sleep(1 / MOST_PICTURES_A_SECOND), stream && hasPicture(stream) && showPicture().catch(error => {
    setText(reason, sentence(error.message));
    return sleep(1);
  })]));
  repeat(signal, 1, () => settings.load().catch(() => {}));
  followStatus(status => {
    stream = status.streams.find(each => each.name === name);
    const state = stream ? describeState(stream) : {word: 'Unknown', tone: 'bad', reason: 'There is no camera of this name.'};
    badge.className = `badge ${state.tone}`;
    setText(badge, state.word);
    setText(facts, stream ? [describeVideo(stream), hasPicture(stream) && state.reason].filter(Boolean).join(' · ') : '');
    stage.classList.toggle('down', !stream || !hasPicture(stream));
    if (stage.classList.contains('down')) setText(reason, state.reason);
    remove.hidden = !stream || !status.may_manage;
    settings.panel.hidden = !stream;
    settings.allow(Boolean(stream) && status.may_manage);
    editor.update({moving: stream?.moving ?? []});
  });
}
