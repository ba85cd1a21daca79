// Adds a camera. One that does not start is taken away again, and the probe says why.
import {get, post} from './api.js';
import {html, labelled, refill, sentence, showDialog, sleep} from './dom.js';
import {cameraLink} from './states.js';

const LONGEST_SECONDS = 30;

// Returns the daemon's reason if the camera does not start.
async function awaitStart(name) {
  for (const until = performance.now() + 1000 * LONGEST_SECONDS; performance.now() < until; await sleep(0.3)) {
    const stream = await get('stream', {name});
    if (stream.state !== 'connecting') return stream.error;
  }
  return `it sent no video within ${LONGEST_SECONDS} s`;
}

function describeProbe(report) {
  const steps = report.steps.filter(step => step.result !== 'skipped').map(step =>
    html('li', {class: step.result}, html('strong', {}, step.step), step.detail ? `: ${step.detail}` : ''));
  return [
    html('ul', {class: 'steps'}, steps),
    ...report.advice.map(advice => html('p', {}, advice)),
    report.ok && html('p', {}, 'The probe gets video, so try again. For a file, the daemon must be allowed to read it.'),
  ];
}

export function showAddDialog() {
  const plain = {autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false'};
  const name = html('input', {...plain, name: 'name', required: true, placeholder: 'Front door'});
  const url = html('input', {...plain, name: 'url', required: true, placeholder: 'rtsp://192.0.2.10/main'});
  const user = html('input', {...plain, name: 'user'});
  const password = html('input', {name: 'password', type: 'password', autocomplete: 'new-password'});
  const outcome = html('div', {class: 'outcome', role: 'status'});
  const submit = html('button', {class: 'primary'}, 'Add');
  const anyway = html('button', {type: 'button', hidden: true, onclick: () => attempt(false)}, 'Add anyway');
  const say = (kind, text, ...more) => refill(outcome, html('p', {class: kind}, text), ...more);

  // A file plays at its own pace and over again, as a camera would.
  async function add(isChecked) {
    const camera = {name: name.value.trim(), url: url.value.trim()};
    const login = {user: user.value || null, password: password.value || null};
    say('muted', 'Connecting…');
    await post('add', {...camera, options: {...login, realtime: true, loop: true}});
    const cause = isChecked && await awaitStart(camera.name);
    if (!cause) {
      if (dialog.isConnected) location.hash = cameraLink(camera.name);
      return;
    }
    await post('remove', {name: camera.name});
    anyway.hidden = false;
    say('problem', sentence(cause), html('p', {class: 'muted'}, 'Finding out why…'));
    const report = await post('probe', {url: camera.url, ...login}).catch(() => null);
    say('problem', sentence(cause), ...report ? describeProbe(report) : []);
  }

  async function attempt(isChecked) {
    submit.disabled = anyway.disabled = true;
    await add(isChecked).catch(error => say('problem', sentence(error.message)));
    submit.disabled = anyway.disabled = false;
  }

  const onsubmit = event => {
    event.preventDefault();
    attempt(true);
  };
  const dialog = showDialog('Add a camera', html('form', {onsubmit},
    labelled('Name', name),
    labelled('Address', url, 'The camera’s URL, or the full path of a file on the daemon’s machine.'),
    html('div', {class: 'pair'}, labelled('User', user), labelled('Password', password)),
    outcome,
    html('div', {class: 'actions'}, html('button', {type: 'button', onclick: () => dialog.close()}, 'Cancel'), anyway, submit)));
}
