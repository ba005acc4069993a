// Passes /api/* on to the API, so that the browser only ever talks to this origin.

/** Headers about one connection or its encoding, which must not be passed to the next. */
const hopHeaders = [
  "connection",
  "expect",
  "host",
  "keep-alive",
  "te",
  "transfer-encoding",
  "upgrade",
];

function endToEnd(headers: Headers, ...others: string[]): Headers {
  const kept = new Headers(headers);
  for (const name of [...hopHeaders, ...others]) kept.delete(name);
  return kept;
}

async function forward(request: Request): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const base = (process.env.API_URL ?? "http://127.0.0.1:3000").replace(/\/$/, "");
  const options = {
    method: request.method,
    headers: endToEnd(request.headers, "accept-encoding"),
    body: request.body,
    signal: request.signal,
    duplex: "half",
    redirect: "manual",
    cache: "no-store",
  } as const;
  const answer = await fetch(base + pathname.slice("/api".length) + search, options).catch(
    (error: unknown) => {
      if (!request.signal.aborted) console.error(`The API at ${base} did not answer:`, error);
      return new Response(null, { status: 502 });
    },
  );
  // `fetch` has already decompressed the body.
  const headers = endToEnd(answer.headers, "content-encoding", "content-length");
  // An uploaded file that is opened directly must not run scripts on this origin.
  headers.set("content-security-policy", "sandbox allow-downloads");
  return new Response(answer.body, { status: answer.status, headers });
}

export { forward as DELETE, forward as GET, forward as PATCH, forward as POST, forward as PUT };
