// Lengths, latitudes and longitudes, as people type and paste them.

const NUMBER = String.raw`(\d+(?:[.,]\d+)?)`;
const ANGLE = String.raw`([-+]?)\s*${NUMBER}(?:\s*°(?:\s*${NUMBER}\s*'(?:\s*${NUMBER}\s*")?)?)?`;
const BETWEEN = String.raw`(?:\s*[,;/]\s*|\s+|(?<=[NSEW°'"])|(?=[NSEW]))`;
// Each has the groups: a letter, a sign, degrees, minutes, seconds, a letter.
const FORMS = [String.raw`([NSEW])\s*${ANGLE}()`, String.raw`()${ANGLE}\s*([NSEW]?)`].map(
  (one) => new RegExp(`^${one}${BETWEEN}${one}$`),
);
/** @type {Record<string, number>} */
const METRES = { "": 1, m: 1, cm: 0.01, mm: 0.001, ft: 0.3048 };

/** @param {string | undefined} text */
const number = (text) => Number(text?.replace(",", ".") ?? 0);

/** @param {string} text */
export function parseMetres(text) {
  const found = new RegExp(String.raw`^${NUMBER}\s*(m|cm|mm|ft|)$`).exec(text.toLowerCase().replace(/^[.,]/, "0."));
  return (found && number(found[1]) * METRES[found[2]]) || null;
}

/** @param {string[]} groups */
function angle([before, sign, degrees, minutes, seconds, after]) {
  const letter = before || after;
  const size = number(degrees) + number(minutes) / 60 + number(seconds) / 3600;
  const isSound = number(minutes) < 60 && number(seconds) < 60;
  return { letter, value: isSound ? (sign === "-" || letter === "S" || letter === "W" ? -size : size) : Number.NaN };
}

/** @param {string} text */
export function parseDegrees(text) {
  const plain = text
    .toUpperCase()
    .replace(/^GEO:|[()[\]{}]/g, "")
    .replace(/[−–]/g, "-")
    .replace(/[º˚]/g, "°")
    .replace(/[′’‘´]/g, "'")
    .replace(/[″”“]|''/g, '"')
    .trim();
  const groups = FORMS.map((form) => form.exec(plain)).find(Boolean);
  if (!groups) return null;
  const angles = [angle(groups.slice(1, 7)), angle(groups.slice(7))];
  const [north, east] = /[EW]/.test(angles[0].letter) ? angles.reverse() : angles;
  const isSound = !/[EW]/.test(north.letter) && !/[NS]/.test(east.letter) && Number.isFinite(north.value + east.value);
  return isSound ? { latitude: north.value, longitude: east.value } : null;
}
