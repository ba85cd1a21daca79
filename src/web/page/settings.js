// The editor of a camera's shapes, and the panel beside it. Each change goes to the daemon at once.
import {get, post} from './api.js';
import {finishTyping, focusOn, html, labelled, refill, sentence, setText} from './dom.js';
import {Editor} from './editor.js';
import {KINDS, RULES, configLines, cornersOf, keyOf, newName, optionsOf, shapesIn, shownChoice} from './shapes.js';

const HINTS = {
  zone: 'Drag a rectangle, or mark each corner and then the first again. Motion starts events only in zones.',
  mask: 'Drag a rectangle, or mark each corner and then the first again. Motion in a mask is ignored.',
  line: 'Drag the line, or mark its two ends. Objects that cross it are counted.',
  selected: 'Drag it, a corner, or the middle of a side.' +
    (matchMedia('(pointer: coarse)').matches ? '' : ' Keys: arrows move, + adds a corner, Delete removes.'),
};

export class Settings {
  constructor(name) {
    Object.assign(this, {name, saving: Promise.resolve(), unsaved: 0, changes: 0, changed: new Set()});
    this.editor = new Editor({
      onSelect: key => this.select(key),
      onChange: shape => this.save({[keyOf(shape)]: cornersOf(shape)}),
      onCreate: (kind, corners) => this.create({kind, name: newName(kind, this.editor.shapes), corners, rules: {}}),
      onDelete: shape => this.remove(shape),
      onDraft: () => {
        this.isPressed = false;
        this.render();
      },
    });
    this.toolbar = html('div', {class: 'toolbar'});
    this.outcome = html('p', {role: 'status', class: 'muted'});
    this.form = html('div', {class: 'stack'});
    this.paste = html('div', {class: 'stack'});
    this.panel = html('aside', {class: 'card panel'}, this.form, this.outcome, this.paste);
    for (const element of [this.toolbar, this.form]) element.addEventListener('pointerdown', event => this.holdStill(event));
  }

  // A button that is replaced while it is pressed is never clicked.
  holdStill({target}) {
    this.isPressed = true;
    if (target.matches('button')) finishTyping();
    const released = new AbortController();
    const release = () => setTimeout(() => {
      released.abort();
      this.isPressed = false;
      if (this.isOutdated) this.render();
    });
    for (const type of ['pointerup', 'pointercancel', 'change']) {
      addEventListener(type, event => (type !== 'change' || event.target.matches('select')) && release(), {signal: released.signal});
    }
  }

  turn(rotation) {
    if (rotation === this.editor.rotation) return;
    this.editor.update({rotation});
    this.render();
  }

  // An answer that was asked for before a change must not undo that change on the screen.
  async load() {
    const {changes} = this;
    const stream = await get('stream', {name: this.name});
    if (changes !== this.changes || this.unsaved) return stream;
    const isNew = JSON.stringify(stream.options) !== JSON.stringify(this.stream?.options);
    this.stream = stream;
    this.editor.update({shapes: shapesIn(stream.options), counts: stream.lines});
    if (isNew) this.render();
    return stream;
  }

  allow(mayManage) {
    if (mayManage === this.editor.isEditable) return;
    this.editor.update({isEditable: mayManage});
    this.render();
  }

  // Changes go one after another. If one is refused, the screen goes back to what the daemon has.
  save(options) {
    this.unsaved++;
    this.changes++;
    this.saving = this.saving.then(async () => {
      let problem = null;
      try {
        this.until = (await post('set', {name: this.name, options})).until;
        Object.keys(options).filter(key => !key.startsWith('Zone.')).forEach(key => this.changed.add(key));
      } catch (error) {
        problem = `Not saved. ${sentence(error.message)}`;
        this.wasRefused = true;
      }
      this.changes++;
      if (--this.unsaved === 0) await this.load().catch(() => {});
      if (this.wasRefused) this.render();
      else this.renderPaste();
      this.say(problem ? 'problem' : 'muted', problem ?? (this.until ? 'In force now, but not kept yet.' : 'Saved.'));
    });
  }

  say(kind, text) {
    this.outcome.className = kind;
    setText(this.outcome, text);
  }

  select(key) {
    finishTyping();
    this.isPressed = false;
    this.editor.update({selected: key});
    this.render();
  }

  create(shape) {
    this.editor.update({shapes: [...this.editor.shapes, shape]});
    this.select(keyOf(shape));
    focusOn(this.editor.element, keyOf(shape));
    this.save(optionsOf(shape, this.stream.options));
  }

  remove(shape) {
    this.editor.update({shapes: this.editor.shapes.filter(each => keyOf(each) !== keyOf(shape))});
    this.select(null);
    focusOn(this.form, 'all');
    this.save({[keyOf(shape)]: 'none'});
  }

  // The marks that are refused here would not survive in a config file.
  rename(shape, name) {
    const renamed = {...shape, name};
    const isTaken = this.editor.shapes.some(each => keyOf(each) === keyOf(renamed));
    if (isTaken || !/^[^./=#;]+$/.test(name)) {
      this.say('problem', isTaken ? 'That name is taken.' : 'A name cannot be empty, or have any of . / = # ;');
      return;
    }
    this.save({[keyOf(shape)]: 'none', ...optionsOf(renamed, this.stream.options)});
    this.editor.update({shapes: this.editor.shapes.map(each => keyOf(each) === keyOf(shape) ? renamed : each), selected: keyOf(renamed)});
  }

  selectedShape() {
    return this.editor.shapes.find(shape => keyOf(shape) === this.editor.selected);
  }

  // The daemon forgets a zone's rules only with the zone. The capital lets one request name that twice.
  inherit(zone, key) {
    const inheriting = {...zone, rules: {...zone.rules, [key]: null}};
    this.save({[`Zone.${zone.name}`]: 'none', ...optionsOf(inheriting, this.stream.options)});
  }

  setRule({key, usual}, {target}) {
    const zone = this.selectedShape();
    if (!target.reportValidity()) return;
    if (zone && target.value === '') this.inherit(zone, key);
    else if (target.value === '' && usual === null) target.value = this.stream.options[key] ?? '';
    else this.save({[zone ? `${keyOf(zone)}.${key}` : key]: target.value || usual});
  }

  // A zone's field is empty where it follows the camera.
  ruleField(rule, shape) {
    const {key, label, unit, choices, least} = rule;
    const cameraValue = this.stream.options[key];
    const value = shape?.rules[key] ?? cameraValue;
    const common = {'data-key': key, name: key, disabled: !this.editor.isEditable, onchange: event => this.setRule(rule, event)};
    return labelled(unit ? `${label} (${unit})` : label, choices
      ? html('select', common, choices.map(choice =>
        html('option', {value: choice, selected: choice === value}, shownChoice(choice, this.editor.rotation))))
      : html('input', {...common, type: 'number', min: least ?? 0, step: unit === 's' && 'any',
        value: !(shape && value === cameraValue) && value, placeholder: (shape ? cameraValue : rule.usual) ?? 'automatic'}));
  }

  shapeFields(shape) {
    const disabled = !this.editor.isEditable;
    return html('div', {class: 'naming'},
      labelled(`${KINDS[shape.kind]}’s name`, html('input', {'data-key': 'name', name: 'name', value: shape.name, disabled,
        onchange: ({target}) => this.rename(this.selectedShape(), target.value.trim())})),
      html('button', {class: 'danger', 'data-key': 'delete', disabled, onclick: () => this.remove(this.selectedShape())}, 'Delete'));
  }

  chip(text, kind, key) {
    return html('button', {class: `chip ${kind}`, 'data-key': key ?? 'all',
      'aria-pressed': String(key === (this.selectedShape() ? this.editor.selected : null)), onclick: () => this.select(key)}, text);
  }

  renderToolbar() {
    const {editor} = this;
    const start = kind => {
      this.select(null);
      editor.startDraft(kind);
      focusOn(this.toolbar, 'finish');
    };
    const buttons = editor.draft
      ? [html('button', {class: 'primary', 'data-key': 'finish', onclick: () => editor.finishDraft()}, 'Finish'),
        html('button', {'data-key': 'zone', onclick: () => editor.startDraft(null)}, 'Cancel')]
      : Object.keys(KINDS).map(kind => html('button', {'data-key': kind, onclick: () => start(kind)}, `Add ${kind}`));
    refill(this.toolbar, editor.isEditable ? buttons : [],
      html('p', {class: 'muted hint'}, editor.isEditable && HINTS[editor.draft?.kind ?? (this.selectedShape() && 'selected')]));
  }

  renderPaste() {
    const isShown = this.until || ['config', 'command_line'].includes(this.stream.origin);
    const lines = isShown && configLines(this.stream.options, this.changed);
    if (lines === this.pasted) return;
    this.pasted = lines;
    const text = html('pre', {tabindex: 0}, lines);
    const copy = () => {
      getSelection().selectAllChildren(text);
      navigator.clipboard?.writeText(`${lines}\n`).then(() => this.say('muted', 'Copied.'), () => {});
    };
    refill(this.paste, lines ? [
      html('h2', {}, 'To keep these settings'),
      html('p', {class: 'muted'}, `Changes last until the daemon ${this.until === 'restart' ? 'restarts' : 'reloads'}. ` +
        'Put these lines in its config file, in place of any with the same keys under ', html('code', {}, `[stream ${this.name}]`), '.'),
      text, html('button', {onclick: copy}, 'Copy lines')] : []);
  }

  // A field that is being typed in is left alone, unless its value was refused.
  render() {
    this.isOutdated = this.isPressed;
    if (!this.stream || this.isPressed) return;
    const shape = this.selectedShape();
    const isTyping = this.form.contains(document.activeElement) && document.activeElement.matches('input, select');
    if (!isTyping || this.wasRefused || this.shown !== this.editor.selected) {
      refill(this.form,
        html('h2', {}, 'Zones, masks and lines'),
        html('div', {class: 'chips'}, this.chip('Whole camera', '', null),
          this.editor.shapes.map(each => this.chip(each.name, each.kind, keyOf(each)))),
        shape && this.shapeFields(shape),
        (!shape || shape.kind === 'zone') && html('div', {class: 'pair'}, RULES.map(rule => this.ruleField(rule, shape))));
    }
    this.shown = this.editor.selected;
    this.wasRefused = false;
    this.renderToolbar();
    this.renderPaste();
  }
}
