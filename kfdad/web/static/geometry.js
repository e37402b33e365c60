// Points are {x, y} in metres, with y up.

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
export const rounded = ({ x, y }) => ({ x: Math.round(x * 100) / 100, y: Math.round(y * 100) / 100 });
export const cornersOf = (outline) => outline.corners.map(([x, y]) => ({ x, y }));

export function bounds(points) {
  const box = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  for (const { x, y } of points) {
    box.left = Math.min(box.left, x);
    box.right = Math.max(box.right, x);
    box.bottom = Math.min(box.bottom, y);
    box.top = Math.max(box.top, y);
  }
  return box;
}

// From `origin`, go by (dx, dy) turned anticlockwise.
function turned(origin, dx, dy, turnDeg) {
  const [cos, sin] = [Math.cos((turnDeg * Math.PI) / 180), Math.sin((turnDeg * Math.PI) / 180)];
  return { x: origin.x + dx * cos - dy * sin, y: origin.y + dx * sin + dy * cos };
}

export function planCorners(plan, image) {
  const [width, height] = [plan.width_m, (plan.width_m * image.height) / image.width];
  return [[0, 0], [width, 0], [width, height], [0, height]].map(([dx, dy]) => turned(plan, dx, dy, plan.turn_deg));
}

// The plan, moved, turned and scaled so that what lay at a and b comes to lie at toA and toB.
export function carried(plan, a, b, toA, toB) {
  const heading = (from, to) => (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const scale = distance(toA, toB) / distance(a, b);
  const turnDeg = heading(toA, toB) - heading(a, b);
  const corner = turned(toA, (plan.x - a.x) * scale, (plan.y - a.y) * scale, turnDeg);
  return { ...corner, width_m: plan.width_m * scale, turn_deg: (plan.turn_deg + turnDeg) % 360 };
}

export function nearest(points, to, within) {
  let best;
  for (const point of points) {
    if (distance(point, to) <= within) [best, within] = [point, distance(point, to)];
  }
  return best;
}

// The worst held-out errors, one for each neighbourhood, and only those clearly above the mean.
export function worstSpots(errors, meanM, count = 5) {
  const chosen = [];
  for (const spot of errors.filter((each) => each.error_m > 1.3 * meanM).sort((a, b) => b.error_m - a.error_m)) {
    if (chosen.length < count && !nearest(chosen, spot, 2 * meanM)) chosen.push(spot);
  }
  return chosen;
}
