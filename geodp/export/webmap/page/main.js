// The page: one release, from a server or from a static folder.

import { AreaView } from "./areas.js";
import { addBackdrop } from "./backdrop.js";
import { element, make, whileBusy } from "./dom.js";
import { linkTo } from "./files.js";
import { addLegend } from "./legend.js";
import { createMap } from "./navigation.js";
import { json } from "./network.js";
import { notify } from "./notices.js";
import { packedSource } from "./packed.js";
import { Page } from "./page.js";
import { servedSource } from "./served.js";
import { ZoneView } from "./zones.js";

async function main() {
  element("loading").textContent = "Loading the map…";
  const release = await json("map.json");
  showAbout(release);
  linkTo(release, element("full-statement"), "PRIVACY.md");
  addLegend();
  const map = createMap(release);
  const loading = Promise.all([
    release.packed ? packedSource(release) : servedSource(release),
    release.zones && json("zones.json"),
  ]);
  await map.once("style.load");
  whileBusy(addBackdrop(map, release));
  const [source, zones] = await loading;
  const makeView = (callbacks) =>
    zones ? new ZoneView(map, release, source, zones, callbacks) : new AreaView(map, release, source, callbacks);
  await new Page(map, release, source, makeView).start();
}

function showAbout({ title, subtitle, description, facts, statement, fingerprint, packed }) {
  document.title = document.querySelector("h1").textContent = title;
  element("subtitle").textContent = subtitle;
  element("description").textContent = description;
  const rows = Object.entries(facts).map(([name, fact]) => [make("dt", {}, name), make("dd", {}, ...linked(fact))]);
  element("facts").replaceChildren(...rows.flat());
  element("statement").textContent = statement.replaceAll(" = ", "\u00a0=\u00a0");
  element("fingerprint").textContent = fingerprint;
  element("links").hidden = Boolean(packed);
  document.querySelector("aside").hidden = false;
}

/** Text whose web addresses are links. */
function linked(text) {
  const parts = text.split(/(https?:\/\/\S*[^\s.,;)])/);
  return parts.map((part, at) => (at % 2 ? make("a", { href: part }, part) : part));
}

whileBusy(main())
  .catch((error) => {
    const cause = error.message.includes("WebGL") ? "This browser has no WebGL." : error.message;
    notify("start", `The map cannot be shown. ${cause}`, "Try again", () => location.reload());
  })
  .finally(() => element("loading").remove());
