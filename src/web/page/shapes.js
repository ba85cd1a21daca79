// A camera's zones, masks and lines, as the daemon's options name them.

export const KINDS = {zone: 'Zone', mask: 'Mask', line: 'Line'};
export const MOST_CORNERS = 32;

export const RULES = [
  {key: 'min_size', label: 'Min. size', unit: 'pixels', usual: 0},
  {key: 'min_speed', label: 'Min. speed', unit: 'pixels/s', usual: 0},
  {key: 'min_travel', label: 'Min. travel', unit: 'pixels', usual: null, least: 1},
  {key: 'min_duration', label: 'Min. duration', unit: 's', usual: 0.3},
  {key: 'quiet_time', label: 'Quiet time', unit: 's', usual: 2, least: 0.1},
  {key: 'direction', label: 'Direction', usual: 'any', choices: ['any', 'right', 'down', 'left', 'up']},
  {key: 'anchor', label: 'Part in the zone', usual: 'any', choices: ['any', 'center', 'bottom']},
];

// How the daemon's direction in the decoded frame looks on the screen.
export function shownChoice(choice, rotation) {
  const ways = ['right', 'down', 'left', 'up'];
  return ways.includes(choice) ? ways[(ways.indexOf(choice) + Math.round(rotation / 90)) % 4] : choice;
}

export function keyOf(shape) {
  return `${shape.kind}.${shape.name}`;
}

export function shapesIn(options) {
  return Object.keys(KINDS).flatMap(kind => Object.entries(options[kind]).map(([name, {corners, ...rules}]) =>
    ({kind, name, corners, rules})));
}

// The options that make the shape. A zone has only the rules in which it differs from its camera.
export function optionsOf(shape, cameraOptions) {
  const own = Object.entries(shape.rules).filter(([key, value]) => value !== null && value !== cameraOptions[key]);
  return {
    [keyOf(shape)]: cornersOf(shape),
    ...Object.fromEntries(own.map(([key, value]) => [`${keyOf(shape)}.${key}`, value])),
  };
}

export function cornersOf(shape) {
  return shape.corners.map(corner => corner.map(value => Number(value.toFixed(4))).join(',')).join(' ');
}

export function newName(kind, shapes) {
  let number = 1;
  while (shapes.some(shape => keyOf(shape) === `${kind}.${kind}${number}`)) number++;
  return kind + number;
}

// `changed` has the keys that were set on this page. They are given even where they are usual, or gone, as the
// config's [defaults] may say otherwise.
export function configLines(options, changed) {
  const rules = RULES.filter(({key, usual}) => options[key] !== usual || changed.has(key)).map(({key}) => [key, options[key]]);
  const shapes = shapesIn(options).flatMap(shape => Object.entries(optionsOf(shape, options)));
  const gone = [...changed].filter(key => key.split('.').length === 2 && !shapes.some(([other]) => other === key));
  return [...rules, ...shapes, ...gone.map(key => [key, 'none'])].map(([key, value]) => `${key} = ${value}`).join('\n');
}
