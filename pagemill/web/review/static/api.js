// Requests to the server. Reads are kept for a short while, so that the next item is there before it is asked for.

const BASE = document.body.dataset.api;
const KEPT = 60, FRESH_MS = 120_000;
const kept = new Map();
let writes = Promise.resolve(), unsaved = 0;

function address(route, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `${BASE}/${route}?${new URLSearchParams(given)}`;
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is `pagemill review` still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The server answered ${response.status}.`);
}

export const get = async (route, query = {}) => (await request(address(route, query))).json();

function keep(key, promise) {
  kept.delete(key);
  kept.set(key, { promise, at: Date.now() });
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
  promise.catch(() => kept.delete(key));
  return promise;
}

function cached(key, load) {
  const found = kept.get(key);
  return found && Date.now() - found.at < FRESH_MS ? found.promise : keep(key, load());
}

const pageQuery = ({ partition, capture_id }, page) => ({ partition, capture_id, page });

export const loadItem = ({ partition, id }) => cached(id, () => get("item", { partition, id }));
export const keepItem = item => keep(item.id, Promise.resolve(item));
export const forgetItem = ({ id }) => kept.delete(id);

export const loadText = (item, page) =>
  cached(`text ${item.capture_id} ${page}`, () => get("text", pageQuery(item, page)));

export const loadImage = (item, page) =>
  cached(`image ${item.capture_id} ${page}`, async () => {
    const image = new Image();
    image.src = address("image", pageQuery(item, page));
    image.alt = "The page";
    await image.decode().catch(async () => {
      await request(image.src); // for the server's own words
      throw new Error("The picture could not be loaded.");
    });
    return image;
  });

// Writes go one after another, in the order in which they were made. `body` may wait for an earlier one.
export function post(route, body = {}) {
  const send = async () => {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(await body) };
    return (await request(`${BASE}/${route}`, options)).json();
  };
  const sent = writes.then(send);
  unsaved += 1;
  writes = sent.catch(() => {}).then(() => { unsaved -= 1; });
  return sent;
}

export const saved = () => writes;
export const isSaving = () => unsaved > 0;

addEventListener("beforeunload", event => unsaved && event.preventDefault());
