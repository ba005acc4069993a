// The OpenAPI document and Swagger UI, from local files so that they work offline.
import openapi from "../../../openapi.json";
import { docsPath } from "../../../contract/conventions";

const page = `<!doctype html>
<html lang="en">
  <meta charset="utf-8" />
  <title>${Bun.escapeHTML(openapi.info.title)}</title>
  <link rel="stylesheet" href="${docsPath}/swagger-ui.css" />
  <div id="docs"></div>
  <script src="${docsPath}/swagger-ui-bundle.js"></script>
  <script>SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", validatorUrl: null });</script>
</html>`;

function asset(name: string) {
  return new Response(Bun.file(Bun.resolveSync(`swagger-ui-dist/${name}`, import.meta.dir)));
}

export const docs: Record<string, () => Response> = {
  "/openapi.json": () => Response.json(openapi),
  [docsPath]: () => new Response(page, { headers: { "content-type": "text/html; charset=utf-8" } }),
  [`${docsPath}/swagger-ui.css`]: () => asset("swagger-ui.css"),
  [`${docsPath}/swagger-ui-bundle.js`]: () => asset("swagger-ui-bundle.js"),
};
