// Requests, and errors fit to show when they fail.

const PATIENCE_MS = 30_000;

/** The server now has another release, whose figures this page's words do not describe. */
export class Replaced extends Error {}

/** A successful response. The time limit is on its first byte, since a download may be long. */
export async function fetched(url, options) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), PATIENCE_MS);
  const response = await fetch(url, { ...options, signal: limit.signal })
    .catch(() => Promise.reject(new Error("The server cannot be reached.")))
    .finally(() => clearTimeout(timer));
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The server answered with error ${response.status}.`;
  throw response.status === 409 ? new Replaced(message) : new Error(message);
}

/** Never from a cache unasked, where it might be left over from another release. */
export const json = async (url) => (await fetched(url, { cache: "no-cache" })).json();

const TYPES = { u1: Uint8Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };

/** The arrays of a file that packing.py wrote, by name. */
export async function unpacked({ url, bytes, arrays }) {
  const damaged = () => Promise.reject(new Error(`The file ${url} arrived damaged.`));
  let content = await (await fetched(url)).blob().catch(damaged);
  // A host that labels the file as compressed makes the browser unpack it on the way.
  if ((await content.slice(0, 5).text()) !== "geodp") {
    const stream = content.stream().pipeThrough(new DecompressionStream("gzip"));
    content = await new Response(stream).blob().catch(damaged);
  }
  if (content.size !== bytes) return damaged();
  const buffer = await content.arrayBuffer();
  const view = ([name, [type, start, size]]) => [name, new TYPES[type](buffer, start, size)];
  return Object.fromEntries(Object.entries(arrays).map(view));
}
