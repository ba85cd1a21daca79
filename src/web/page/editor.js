// Shows zones, masks and lines over the picture, and lets them be drawn and dragged by mouse, touch or keyboard.
import {finishTyping, focusOn, refill, svg} from './dom.js';
import {turn} from './picture.js';
import {KINDS, MOST_CORNERS, keyOf} from './shapes.js';

// In pixels of the screen.
const LEAST_DRAG = 6;
const CLOSING_REACH = 16;
const ARROW_KEYS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
const rectangle = ([x1, y1], [x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

// The corners stop together at the picture's edge, so a shape keeps its form.
function shifted(corners, indices, shift) {
  const allowed = shift.map((amount, axis) => clamp(amount, -Math.min(...indices.map(i => corners[i][axis])),
    1 - Math.max(...indices.map(i => corners[i][axis]))));
  return corners.map((corner, i) => indices.includes(i) ? corner.map((value, axis) => clamp(value + allowed[axis], 0, 1)) : corner);
}

// The handlers are onSelect(key), onChange(shape), onCreate(kind, corners), onDelete(shape) and onDraft().
export class Editor {
  constructor(handlers) {
    Object.assign(this, {handlers, shapes: [], selected: null, draft: null, drag: null, rotation: 0, moving: [], counts: {}});
    this.element = svg('svg', {
      class: 'editor', role: 'group', 'aria-label': 'Zones, masks and lines',
      onpointerdown: event => this.press(event),
      onpointermove: event => this.move(event),
      onpointerup: event => this.release(event),
      onpointercancel: () => this.release(null),
      onkeydown: event => this.type(event),
    });
    new ResizeObserver(() => this.render()).observe(this.element);
  }

  // It draws again only if that shows something new, and never under a finger.
  update(values) {
    const isNew = Object.entries(values).some(([key, value]) => JSON.stringify(value) !== JSON.stringify(this[key]));
    if (!isNew || this.drag) return;
    Object.assign(this, values);
    this.render();
  }

  toScreen(corner) {
    const [x, y] = turn(corner, this.rotation);
    return [x * this.element.clientWidth, y * this.element.clientHeight];
  }

  pointOf(event) {
    const {left, top, width, height} = this.element.getBoundingClientRect();
    return turn([clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)], -this.rotation);
  }

  distance(a, b) {
    const [[x1, y1], [x2, y2]] = [this.toScreen(a), this.toScreen(b)];
    return Math.hypot(x2 - x1, y2 - y1);
  }

  startDraft(kind) {
    this.draft = kind && {kind, name: '', corners: []};
    this.render();
    this.handlers.onDraft();
  }

  // With too few corners, the shape starts in the middle, from where the keyboard can move it.
  finishDraft() {
    const {kind, corners} = this.draft;
    const usual = kind === 'line' ? [[0.5, 0.25], [0.5, 0.75]] : rectangle([0.3, 0.3], [0.7, 0.7]);
    const chosen = corners.length >= Math.min(3, usual.length) ? corners : usual;
    // A line points up the screen, so that its left is the viewer's.
    if (kind === 'line') chosen.sort((a, b) => this.toScreen(b)[1] - this.toScreen(a)[1]);
    this.startDraft(null);
    this.handlers.onCreate(kind, chosen);
  }

  targetOf(event) {
    const {shape, corner, side} = event.target.closest('[data-shape]')?.dataset ?? {};
    return {shape: this.shapes.find(each => keyOf(each) === shape), corner: corner && Number(corner), side: side && Number(side)};
  }

  press(event) {
    if (!this.isEditable || !event.isPrimary || event.button !== 0) return;
    finishTyping();
    const start = this.pointOf(event);
    const {shape, corner, side} = this.draft ? {} : this.targetOf(event);
    if (!this.draft) this.handlers.onSelect(shape ? keyOf(shape) : null);
    if (!this.draft && !shape) return;
    event.preventDefault();
    this.element.setPointerCapture(event.pointerId);
    this.drag = {start, shape, hasMoved: false};
    if (!shape) return;
    const before = shape.corners;
    if (side !== undefined) this.splitSide(shape, side);
    const held = side === undefined ? corner : side + 1;
    Object.assign(this.drag, {before, corners: shape.corners, indices: held === undefined ? [...shape.corners.keys()] : [held]});
    this.render();
    focusOn(this.element, held === undefined ? keyOf(shape) : `${keyOf(shape)}.${held}`);
  }

  move(event) {
    const {drag, draft} = this;
    if (!drag || !event.isPrimary) return;
    const point = this.pointOf(event);
    drag.hasMoved ||= this.distance(point, drag.start) > LEAST_DRAG;
    if (!drag.hasMoved) return;
    if (drag.shape) {
      drag.shape.corners = shifted(drag.corners, drag.indices, point.map((value, axis) => value - drag.start[axis]));
    } else if (!draft.corners.length || drag.isWholeShape) {
      drag.isWholeShape = true;
      draft.corners = draft.kind === 'line' ? [drag.start, point] : rectangle(drag.start, point);
    }
    this.render();
  }

  // The event is null if the browser has taken the gesture for itself.
  release(event) {
    const {drag} = this;
    if (!drag || event?.isPrimary === false) return;
    this.drag = null;
    if (drag.shape && !event) drag.shape.corners = drag.before;
    else if (drag.shape && drag.shape.corners !== drag.before) this.handlers.onChange(drag.shape);
    else if (drag.isWholeShape) this.finishDraft();
    else if (this.draft && event) this.addDraftCorner(this.pointOf(event));
    this.render();
  }

  addDraftCorner(point) {
    const {kind, corners} = this.draft;
    const isRepeat = corners.length > 0 && [corners[0], corners.at(-1)].some(corner => this.distance(corner, point) < CLOSING_REACH);
    if (!isRepeat) corners.push(point);
    if (kind === 'line' ? corners.length === 2 : (isRepeat && corners.length >= 3) || corners.length === MOST_CORNERS) this.finishDraft();
  }

  splitSide(shape, side) {
    const {corners} = shape;
    shape.corners = [...corners.slice(0, side + 1), middle(corners[side], corners[(side + 1) % corners.length]), ...corners.slice(side + 1)];
  }

  type(event) {
    const {shape, corner} = this.targetOf(event);
    if (!shape || !this.isEditable || this.drag) return;
    const {corners} = shape;
    const isArea = shape.kind !== 'line';
    const removes = event.key === 'Delete' || event.key === 'Backspace';
    if (ARROW_KEYS[event.key]) {
      const [from, to] = [[0, 0], ARROW_KEYS[event.key]].map(point => turn(point, -this.rotation));
      const shift = to.map((value, axis) => (value - from[axis]) * (event.shiftKey ? 0.05 : 0.01));
      shape.corners = shifted(corners, corner === undefined ? [...corners.keys()] : [corner], shift);
    } else if (removes && corner === undefined) {
      this.handlers.onDelete(shape);
    } else if (removes && isArea && corners.length > 3) {
      shape.corners = corners.filter((_, i) => i !== corner);
    } else if (event.key === '+' && corner !== undefined && isArea && corners.length < MOST_CORNERS) {
      this.splitSide(shape, corner);
    } else if (event.key === 'Enter' || event.key === ' ') {
      this.handlers.onSelect(keyOf(shape));
    } else {
      return;
    }
    event.preventDefault();
    if (shape.corners === corners) return;
    this.handlers.onChange(shape);
    this.render();
    if (removes) focusOn(this.element, keyOf(shape));
  }

  label(text, [x, y], anchor) {
    const margin = anchor === 'middle' ? 30 : 6;
    const [width, height] = [this.element.clientWidth, this.element.clientHeight];
    return svg('text', {x: clamp(x, margin, width - 30), y: clamp(y, 16, height - 6), 'text-anchor': anchor}, text);
  }

  // Each total stands on the side that its objects went to.
  lineLabels(shape, [from, to]) {
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]) || 1;
    const [x, y] = middle(from, to);
    return ['left', 'right'].map((side, place) => {
      const reach = (place ? 1 : -1) / length;
      return this.label(`${side} ${this.counts[shape.name]?.[side] ?? 0}`,
        [x - 38 * reach * (to[1] - from[1]), y + 5 + 18 * reach * (to[0] - from[0])], 'middle');
    });
  }

  handle([x, y], attributes) {
    return svg('g', attributes, svg('circle', {class: 'reach', cx: x, cy: y, r: 18}), svg('circle', {class: 'dot', cx: x, cy: y, r: 6}));
  }

  handlesOf(shape, points) {
    const key = keyOf(shape);
    const sides = shape.kind === 'line' || points.length === MOST_CORNERS ? [] : points;
    return [
      ...sides.map((point, side) => this.handle(middle(point, points[(side + 1) % points.length]),
        {class: 'side', 'data-shape': key, 'data-side': side})),
      ...points.map((point, corner) => this.handle(point, {class: 'corner', 'data-shape': key, 'data-corner': corner,
        'data-key': `${key}.${corner}`, tabindex: 0, role: 'button', 'aria-label': `Corner ${corner + 1} of ${shape.name}`})),
    ];
  }

  drawShape(shape) {
    const key = keyOf(shape);
    const points = shape.corners.map(corner => this.toScreen(corner));
    const isSelected = key === this.selected && this.isEditable;
    const highest = points.reduce((best, point) => point[1] + point[0] / 4 < best[1] + best[0] / 4 ? point : best);
    const isMoving = shape.kind === 'zone' && this.moving.includes(shape.name);
    return svg('g', {class: `${shape.kind}${isMoving ? ' moving' : ''}${isSelected ? ' selected' : ''}`},
      svg('g', {class: 'body', 'data-shape': key, 'data-key': key, tabindex: this.isEditable && 0, role: 'button',
        'aria-label': `${KINDS[shape.kind]} ${shape.name}`},
      ['reach', 'edge', 'outline'].map(part => svg('polygon', {class: part, points: points.join(' ')}))),
      this.label(shape.name, [highest[0] + 10, highest[1] + 18], 'start'),
      shape.kind === 'line' && this.lineLabels(shape, points),
      isSelected && this.handlesOf(shape, points));
  }

  drawDraft({kind, corners}) {
    const points = corners.map(corner => this.toScreen(corner));
    return svg('g', {class: `${kind} selected`},
      ['edge', 'outline'].map(part => svg('polygon', {class: part, points: points.join(' ')})),
      points.map(point => this.handle(point, {class: 'corner'})));
  }

  // Lines lie over areas, and the selected shape over all.
  render() {
    const height = shape => keyOf(shape) === this.selected ? 3 : ['mask', 'zone', 'line'].indexOf(shape.kind);
    this.element.classList.toggle('drawing', Boolean(this.draft));
    this.element.classList.toggle('editing', Boolean(this.draft || (this.selected && this.isEditable)));
    refill(this.element, [...this.shapes].sort((a, b) => height(a) - height(b)).map(shape => this.drawShape(shape)),
      this.draft && this.drawDraft(this.draft));
  }
}
