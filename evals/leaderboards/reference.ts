import * as r from "../reference-support.ts";

const fault = r.faults("dense-ranks", "zero-is-no-score", "matching-best-resets-time", "last-write-wins");

/** Each board's scores are in the order that they were reached. */
const boards = new r.Table<{ name: string; best: string; scores: Map<string, number> }>();
const sign = (id: string) => (boards.need(id).best === "low" ? 1 : -1);

function standings(id: string) {
  const sorted = [...boards.need(id).scores].toSorted(([, a], [, b]) => sign(id) * (a - b));
  const scores = sorted.map(([, score]) => score);
  const ladder = fault("dense-ranks") ? [...new Set(scores)] : scores;
  return sorted.map(([player, score]) => ({ player, score, rank: ladder.indexOf(score) + 1 }));
}

function standing(id: string, player: string) {
  const all = standings(id);
  const at = all.findIndex((entry) => entry.player === player);
  if (at < 0) r.refuse(404, "player_not_found");
  return { ...all[at], above: all.slice(0, at).slice(-2), below: all.slice(at + 1, at + 3) };
}

r.serve(
  { invalid: [400, "bad_input"], missing: "board_not_found", shape: (code) => ({ ok: false, code }) },
  {
    "POST /boards": ({ body }) =>
      r.created(
        boards.add({ name: r.text(body.name, 1, 50), best: r.oneOf(body.best, ["high", "low"]), scores: new Map() }),
      ),
    "POST /boards/:id/scores": async ({ params: { id }, body }) => {
      const { scores } = boards.need(id);
      const [player, score] = [r.matching(body.player, /^\w{1,24}$/), r.integer(body.score, -1e9, 1e9)];
      const best = scores.get(player);
      const improved = best === undefined || (!best && fault("zero-is-no-score")) || sign(id) * (score - best) < 0;
      if (fault("last-write-wins")) await r.roundTrip();
      if (improved || (score === best && fault("matching-best-resets-time"))) {
        scores.delete(player);
        scores.set(player, score);
      }
      return { ...standing(id, player), improved };
    },
    "GET /boards/:id/entries": ({ params, query }) => {
      const [offset, limit] = [r.queryInteger(query.offset, 0, 0), r.queryInteger(query.limit, 10, 1, 100)];
      const all = standings(params.id);
      return { total: all.length, entries: all.slice(offset, offset + limit) };
    },
    "GET /boards/:id/players/:player": ({ params }) => standing(params.id, params.player),
    "DELETE /boards/:id/players/:player": ({ params }) =>
      boards.need(params.id).scores.delete(params.player) ? r.noContent() : r.refuse(404, "player_not_found"),
  },
);
