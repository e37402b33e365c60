// Requests to `kfdad map`. guard.py explains the token and the key.

async function post(path, key, body, signal) {
  let response;
  try {
    response = await fetch(path, { method: "POST", headers: { "X-Kfdad-Key": key }, body, signal });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The map has ended. Run `kfdad map` again.");
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const request = (op, body, signal) => post(`/api/${op}`, sessionStorage.getItem("key") ?? "", body, signal);

export async function signIn() {
  const token = location.hash.slice(1);
  if (!token) return;
  history.replaceState(null, "", "/");
  sessionStorage.setItem("key", (await (await post("/session", token)).json()).key);
}

export const ask = async (op, values = {}) => (await request(op, JSON.stringify(values))).json();

export const putPlan = (values, file) => request(`plan?with=${encodeURIComponent(JSON.stringify(values))}`, file);

export const getImage = async (values) => createImageBitmap(await (await request("image", JSON.stringify(values))).blob());

export async function* messages(op, values, signal) {
  const reader = (await request(op, JSON.stringify(values), signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line) yield JSON.parse(line);
  }
}
