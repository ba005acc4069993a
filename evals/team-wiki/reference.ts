import * as r from "../reference-support.ts";

const fault = r.faults("lost-update", "empty-edit-makes-version", "versions-sorted-as-text");

type Content = { title: string; body: string };
type Revision = Content & { slug: string; version: number };
/** Each page's revisions, newest first. */
const pages = new Map<string, Revision[]>();
const need = (slug: string) => pages.get(slug) ?? r.missing();
const etag = (page: Revision) => `"${page.version}"`;
const show = (page: Revision, status = 200) => Response.json(page, { status, headers: { etag: etag(page) } });
const content = (body: r.Json) => ({ title: r.text(body.title, 1, 120), body: r.text(body.body, 0, 20_000) });

function locked({ params, headers }: r.Call) {
  const revisions = need(params.slug);
  const seen = headers.get("if-match") ?? r.refuse(428, "VERSION_REQUIRED");
  if (seen !== etag(revisions[0])) r.refuse(412, "VERSION_MISMATCH", { currentVersion: revisions[0].version });
  return revisions;
}

async function save(call: r.Call, { title, body }: Content) {
  const revisions = locked(call);
  const [current] = revisions;
  if (fault("lost-update")) await r.roundTrip();
  if (title !== current.title || body !== current.body || fault("empty-edit-makes-version")) {
    revisions.unshift({ ...current, title, body, version: current.version + 1 });
  }
  return show(revisions[0]);
}

r.serve(
  {
    invalid: [400, "BAD_REQUEST"],
    missing: "NOT_FOUND",
    shape: (errorCode, details) => ({ errorCode, detail: errorCode, ...details }),
  },
  {
    "POST /pages": ({ body }) => {
      const page = {
        slug: r.matching(r.text(body.slug, 1, 60), /^[a-z0-9]+(-[a-z0-9]+)*$/),
        ...content(body),
        version: 1,
      };
      if (pages.has(page.slug)) r.refuse(409, "SLUG_TAKEN");
      pages.set(page.slug, [page]);
      return show(page, 201);
    },
    "GET /pages/:slug": ({ params, headers }) => {
      const [page] = need(params.slug);
      return headers.get("if-none-match") === etag(page) ? new Response(null, { status: 304 }) : show(page);
    },
    "PUT /pages/:slug": (call) => save(call, content(call.body)),
    "GET /pages/:slug/revisions": ({ params }) => ({
      revisions: need(params.slug).toSorted((a, b) =>
        fault("versions-sorted-as-text") ? r.compare(etag(b), etag(a)) : 0,
      ),
    }),
    "POST /pages/:slug/revisions/:version/restore": (call) =>
      save(call, need(call.params.slug).find((old) => String(old.version) === call.params.version) ?? r.missing()),
    "DELETE /pages/:slug": (call) => {
      pages.delete(locked(call)[0].slug);
      return r.noContent();
    },
  },
);
