// The shapes of things. Those that the daemon sends are defined in kfdad/protocol.py and kfdad/records.py.

/**
 * @typedef {{x: number, y: number}} Spot In metres, with y up.
 * @typedef {Spot & {floor: string, scans: number, measured: boolean}} Point
 * @typedef {Spot & {width_m: number, turn_deg: number}} Plan
 * @typedef {{plan: Plan, image: ImageBitmap | HTMLCanvasElement}} Picture
 * @typedef {{floor: string, room: string, corners: [number, number][]}} Outline
 * @typedef {Spot & {latitude: number, longitude: number}} Anchor
 * @typedef {{room: string, scans: number, drawn: boolean}} Room
 * @typedef {Spot & {floor: string, error_m: number}} PointError
 * @typedef {{number: number, site: string, what: string, scans: number}} Change
 *
 * @typedef {object} Site
 * @property {number | string} id Text for one that has only been named, and holds nothing yet.
 * @property {string} name
 * @property {string} revision
 * @property {Anchor[] | null} geo
 * @property {Record<string, Plan>} plans
 * @property {Record<string, number>} images For each floor, a number that changes with its image.
 * @property {Outline[]} outlines
 * @property {Room[]} rooms
 * @property {string[]} floors
 *
 * @typedef {object} Fix
 * @property {"located" | "unknown" | "unavailable"} state
 * @property {string} [reason]
 * @property {string} [code]
 * @property {string} [site]
 * @property {string} [floor]
 * @property {string} [room]
 * @property {number} [room_probability]
 * @property {Record<string, number>} [rooms]
 * @property {number} [x]
 * @property {number} [y]
 * @property {number} [radius_m]
 *
 * @typedef {{level: string, text: string}} Finding
 * @typedef {object} SiteHealth
 * @property {Finding[]} findings
 * @property {PointError[]} errors
 * @property {[string, string][]} confused
 * @property {{room: string, hits: number | null, nearest: string | null}[]} rooms
 * @typedef {{sites: Record<string, SiteHealth>, findings: Finding[]}} Health
 *
 * @typedef {{bssid: string, ssid: string | null, heard_dbm: number | null, expected_dbm: number | null}} Witness
 * @typedef {Spot & {room: string | null, probability: number, for: Witness[], against: Witness[]}} Candidate
 * @typedef {{candidates: Candidate[], unsurveyed: number, elsewhere: number}} Explanation
 *
 * @typedef {[label: string, key: string]} Choice
 * @typedef {{site: Site["id"] | null, floor: string | null}} Choosing
 */

export {};
