// Draws motion over a picture on a canvas. `place` is what drawPicture() has returned.

// With a dark edge, so that it shows on any picture.
function stroke(pen, colour, width) {
  pen.lineCap = pen.lineJoin = 'round';
  pen.strokeStyle = '#0009';
  pen.lineWidth = 2.2 * width * devicePixelRatio;
  pen.stroke();
  pen.strokeStyle = colour;
  pen.lineWidth = width * devicePixelRatio;
  pen.stroke();
}

// An arrow grows ever more slowly with the speed, so that slow objects show and fast ones stay legible.
export function drawArrows(canvas, place, motion) {
  const pen = canvas.getContext('2d');
  pen.beginPath();
  for (const [x, y, dx, dy] of motion.arrows) {
    const speed = Math.hypot(dx, dy);
    const scale = motion.spacing * (0.2 + 0.3 * speed / (speed + 3)) / speed;
    const [u, v] = [dx * scale, dy * scale];
    pen.moveTo(...place(x - u, y - v, motion));
    pen.lineTo(...place(x + u, y + v, motion));
    pen.moveTo(...place(x + 0.4 * u + 0.45 * v, y + 0.4 * v - 0.45 * u, motion));
    pen.lineTo(...place(x + u, y + v, motion));
    pen.lineTo(...place(x + 0.4 * u - 0.45 * v, y + 0.4 * v + 0.45 * u, motion));
  }
  stroke(pen, '#ffeb33', 1.2);
}

export function drawBox(canvas, place, frame, box, label) {
  const pen = canvas.getContext('2d');
  const [x1, y1] = place(box.x, box.y, frame);
  const [x2, y2] = place(box.x + box.width, box.y + box.height, frame);
  pen.beginPath();
  pen.rect(x1, y1, x2 - x1, y2 - y1);
  stroke(pen, '#fff', 1.6);
  if (!label) return;
  const unit = devicePixelRatio;
  const [left, top] = [Math.min(x1, x2) - unit, Math.max(0, Math.min(y1, y2) - 17 * unit)];
  pen.font = `600 ${11 * unit}px system-ui, sans-serif`;
  pen.fillStyle = '#fff';
  pen.fillRect(left, top, pen.measureText(label).width + 8 * unit, 17 * unit);
  pen.fillStyle = '#111';
  pen.fillText(label, left + 4 * unit, top + 12.5 * unit);
}
