// Logs in, and shows the view that the address names.
import {get, setToken, token} from './api.js';
import {showCamera} from './camera.js';
import {html, labelled, repeat, sentence, setText} from './dom.js';
import {showEvents} from './events.js';
import {showOverview} from './overview.js';

const main = document.querySelector('main');
const trouble = document.querySelector('#trouble');
let view = new AbortController();

// Without the status, what the page says of the cameras is out of date.
function showTrouble(text, isStale = Boolean(text)) {
  main.classList.toggle('stale', isStale);
  trouble.hidden = !text;
  setText(trouble, text ? sentence(text) : '');
}

// Calls `onStatus` now and then while the view lasts.
function followStatus(signal, onStatus) {
  async function update() {
    const late = setTimeout(() => signal.aborted || showTrouble('the daemon is not answering'), 5000);
    const status = await get('status').catch(error => signal.aborted || showTrouble(error.message));
    clearTimeout(late);
    if (signal.aborted || !status) return;
    showTrouble(status.history_error && `events cannot be stored: ${status.history_error}`, false);
    onStatus(status);
  }
  repeat(signal, 1.5, update);
}

function showLogin(wasRefused) {
  const input = html('input', {type: 'password', required: true, autocomplete: 'current-password'});
  const onsubmit = event => {
    event.preventDefault();
    setToken(input.value.trim().replace(/^.*#token=/, ''));
    route();
  };
  main.append(html('form', {class: 'card login', onsubmit},
    html('h1', {}, 'Log in'),
    html('p', {class: 'muted'}, 'Open the address that mvec web has printed, or paste its token here. For the service, ',
      html('code', {}, 'sudo cat /var/lib/mvec-web/token'), ' shows it.'),
    labelled('Token', input),
    wasRefused && html('p', {class: 'problem', role: 'alert'}, 'That token is not the right one.'),
    html('button', {class: 'primary'}, 'Log in')));
  input.focus();
}

function route(wasRefused) {
  if (location.hash.startsWith('#token=')) {
    setToken(location.hash.slice('#token='.length));
    history.replaceState(null, '', '#/');
  }
  view.abort();
  view = new AbortController();
  main.replaceChildren();
  showTrouble(null);
  document.title = 'mvecd';
  const [path, query] = location.hash.split('?');
  for (const link of document.querySelectorAll('nav a')) {
    link.ariaCurrent = (link.hash === '#/events') === (path === '#/events') ? 'page' : null;
  }
  document.querySelector('nav').hidden = document.querySelector('#log-out').hidden = !token();
  if (!token()) return showLogin(wasRefused);
  const {signal} = view;
  const show = {'#/camera': showCamera, '#/events': showEvents}[path] ?? showOverview;
  show({main, signal, query: new URLSearchParams(query), followStatus: onStatus => followStatus(signal, onStatus)});
}

function logOut(wasRefused) {
  setToken(null);
  route(wasRefused);
}

addEventListener('hashchange', () => {
  route();
  scrollTo(0, 0);
  main.focus({preventScroll: true});
});
addEventListener('logged-out', () => token() && logOut(true));
document.querySelector('#log-out').addEventListener('click', () => logOut(false));
route();
