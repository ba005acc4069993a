import * as r from "../reference-support.ts";

const fault = r.faults("limit-race", "any-scheme", "code-reused");

type Link = { code: string; url: string; visits: number; maxVisits: number | null; expiresAt: string | null };
const links = new Map<string, Link>();
const retired = new Set<string>();
const need = (code: string) => links.get(code) ?? r.missing();

function address(value: r.Json): string {
  const { protocol } = URL.parse(r.text(value, 1, 2000)) ?? r.invalid();
  return /^https?:$/.test(protocol) || fault("any-scheme") ? value : r.invalid();
}

r.serve(
  { invalid: [400, "invalid"], missing: "not_found", shape: (error) => ({ error }) },
  {
    "POST /links": ({ body }) => {
      const link = {
        code: r.matching(body.code ?? crypto.randomUUID().slice(0, 7), /^[\w-]{3,32}$/),
        url: address(body.url),
        visits: 0,
        maxVisits: r.optional(body.maxVisits, (value) => r.integer(value, 1), null),
        expiresAt: r.optional(body.expiresAt, r.instant, null),
      };
      if (links.has(link.code) || retired.has(link.code)) r.refuse(409, "code_taken");
      links.set(link.code, link);
      return r.created(link);
    },
    "GET /r/:code": async ({ params }) => {
      const link = need(params.code);
      const expired = link.expiresAt !== null && Date.parse(link.expiresAt) <= Date.now();
      if (expired || link.visits >= (link.maxVisits ?? Infinity)) r.refuse(410, "gone");
      if (fault("limit-race")) await r.roundTrip();
      link.visits++;
      return new Response(null, { status: 302, headers: { location: link.url, "cache-control": "no-store" } });
    },
    "GET /links/:code": ({ params }) => need(params.code),
    "PATCH /links/:code": ({ params, body }) => Object.assign(need(params.code), { url: address(body.url) }),
    "DELETE /links/:code": ({ params }) => {
      links.delete(need(params.code).code);
      if (!fault("code-reused")) retired.add(params.code);
      return r.noContent();
    },
  },
);
