// Requests to `kfdad map`. guard.py explains the token and the key.

/** The daemon takes the request for a slip, or wants to know more. */
export class Doubt extends Error {}

/**
 * @param {string} path
 * @param {string} key
 * @param {BodyInit} [body]
 * @param {AbortSignal} [signal]
 */
async function post(path, key, body, signal) {
  const response = await fetch(path, { method: "POST", headers: { "X-Kfdad-Key": key }, body, signal }).catch(
    (error) => {
      throw signal?.aborted ? error : new Error("The map has ended. Run `kfdad map` again.");
    },
  );
  if (response.ok) return response;
  throw new (response.status === 409 ? Doubt : Error)(await response.text());
}

/** @type {(op: string, body: BodyInit, signal?: AbortSignal) => Promise<Response>} */
const request = (op, body, signal) => post(`/api/${op}`, localStorage.getItem("key") ?? "", body, signal);

/** An address that has been used is no fault if it was this browser that used it. */
export async function signIn() {
  const token = location.hash.slice(1);
  history.replaceState(null, "", "/");
  try {
    if (token) localStorage.setItem("key", (await (await post("/session", token)).json()).key);
  } catch (error) {
    await ask("ping").catch(() => Promise.reject(error));
  }
}

/** @type {(op: string, values?: object) => Promise<any>} */
export const ask = async (op, values = {}) => (await request(op, JSON.stringify(values))).json();

/** @type {(values: object, file: File) => Promise<Response>} */
export const putPlan = (values, file) => request(`plan?with=${encodeURIComponent(JSON.stringify(values))}`, file);

/** @param {object} values */
export const getImage = async (values) => (await request("image", JSON.stringify(values))).blob();

/**
 * @param {string} op
 * @param {object} values
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<any>}
 */
export async function* messages(op, values, signal) {
  const { body } = await request(op, JSON.stringify(values), signal);
  const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line) yield JSON.parse(line);
  }
}
