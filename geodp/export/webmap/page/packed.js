// Tiles and answers worked out in the browser, for a static host. served.js is its counterpart.

import { pause } from "./dom.js";
import { tableSource, ValueCells } from "./entries.js";
import { Profiles, shapeOf, Tree } from "./forest.js";
import { mapAnswer, shared, stripWeight, summable, termsOf, unsettled, valueAnswer } from "./mathematics.js";
import { Mesh } from "./mesh.js";
import { unpacked } from "./network.js";
import { tileDensities } from "./pixels.js";

const LONGEST_TURN_MS = 40;

export async function packedSource({ packed }) {
  const arrays = await unpacked(packed);
  return packed.shape ? tableSource(arrays, packed) : mapSource(arrays, packed);
}

function mapSource(arrays, packed) {
  const { terms } = packed;
  const mesh = new Mesh(arrays.mesh, packed);
  const trees = Array.from({ length: packed.trees }, (_, number) => new Tree(arrays, number, terms.side));
  const profiles = arrays.shares && new Profiles(arrays, trees[0]);
  const values = terms.valueRange && new ValueCells(arrays, packed.valueVariances);
  const everything = [[[0, 0], [terms.side, 0], [terms.side, terms.side], [0, terms.side]]];
  const rest = restingNowAndThen();

  function layersOf(slices) {
    if (!profiles) {
      const layers = summable(slices.map((slice) => trees[slice]), terms);
      return layers.map((layer) => ({ ...layer, shade: (node) => layer.tree.shades[node] }));
    }
    const shares = profiles.shares(slices);
    const shade = profiles.blend(trees[0].shades, shares);
    return [{ ...shared(trees[0], profiles, shares, slices.length, terms), shade }];
  }

  return {
    async densities(slices, ...address) {
      await rest();
      return tileDensities(layersOf(slices), mesh, ...address);
    },

    async answers({ rings, isAbandoned }, selections) {
      const [layers, answers] = [selections.map(layersOf), selections.map(() => [])];
      const ownTerms = selections.map((slices) => termsOf(slices, terms));
      for (const ring of rings ?? [null]) {
        const outlines = ring ? unsettled(mesh.rings(ring, rings.length === 1), terms) : everything;
        const [shape, weight] = [shapeOf(outlines), stripWeight(outlines, terms)];
        const cellsOf = values && values.meeting(shape);
        for (const [at, own] of layers.entries()) {
          const answerFor = (piece) => mapAnswer(own, own.map(({ tree }) => traceOf(piece, tree)), weight, ownTerms[at]);
          const answer = answerFor(shape);
          const cells = values && cellsOf(selections[at], (piece) => answerFor(piece).count);
          answers[at].push(cells ? { ...answer, ...valueAnswer(answer, cells, terms) } : answer);
          if ((await rest()) && isAbandoned?.()) throw new Error("The question was withdrawn.");
        }
      }
      return answers;
    },
  };
}

/** A shape keeps its traces, which serve every selection. */
function traceOf(shape, tree) {
  shape.traces ??= new Map();
  if (!shape.traces.has(tree)) shape.traces.set(tree, tree.trace(shape));
  return shape.traces.get(tree);
}

/** A function to await during long work. It says whether it let the browser have a turn. */
function restingNowAndThen() {
  let last = performance.now();
  return async () => {
    if (performance.now() - last < LONGEST_TURN_MS) return false;
    await pause();
    last = performance.now();
    return true;
  };
}
