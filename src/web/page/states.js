// A camera's state and its events, in words.
import {sentence} from './dom.js';

const STATES = {
  connecting: ['Connecting', 'idle'],
  waiting: ['Waiting', 'idle', 'This file plays while a program reads its motion.'],
  running: ['Live', 'good'],
  retrying: ['Down', 'bad'],
  ended: ['Ended', 'idle', 'The video has ended.'],
  failed: ['Failed', 'bad'],
};

export function describeState(stream) {
  const [word, tone, reason] = STATES[stream.state] ?? [stream.state, 'idle'];
  if (stream.state === 'running' && stream.moving?.length) return {word: 'Motion', tone: 'motion', reason: ''};
  if (stream.state === 'running' && stream.overload) return {word: 'Overloaded', tone: 'motion', reason: ''};
  return {word, tone, reason: stream.error ? sentence(stream.error) : reason ?? ''};
}

export function hasPicture(stream) {
  return stream.state === 'running' || stream.state === 'waiting';
}

export function cameraLink(name) {
  return `#/camera?${new URLSearchParams({name})}`;
}

export function describeAge(time) {
  const seconds = Math.max(0, Date.now() / 1000 - time);
  const [unit, length] = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, each]) => seconds >= each) ?? [];
  return unit ? new Intl.RelativeTimeFormat('en').format(-Math.floor(seconds / length), unit) : 'just now';
}

export function describeEvent(event) {
  if (event.event === 'line_cross') return `Crossed ${event.line} to the ${event.side}`;
  if (event.event === 'cut') return 'The scene changed';
  return event.zone === 'all' ? 'Motion' : `Motion in ${event.zone}`;
}
