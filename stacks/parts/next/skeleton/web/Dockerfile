FROM debian:trixie-slim AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io ca-certificates npm
WORKDIR /app
# Behind a company's certificate authority, put its bundle beside this file as ca-bundle.crt.
COPY package.json bun.lock ca-bundle.cr[t] ./
RUN if [ -s ca-bundle.crt ]; then export NODE_EXTRA_CA_CERTS=/app/ca-bundle.crt; fi \
 && npm install --prefix /opt/bun --no-audit --no-fund bun@1.5.0 \
 && cp -L /opt/bun/node_modules/.bin/bun /usr/local/bin/bun \
 && bun install --frozen-lockfile --ignore-scripts
COPY . .
RUN STANDALONE=true NEXT_TELEMETRY_DISABLED=1 bun run build

FROM debian:trixie-slim
COPY --from=build /usr/local/bin/bun /usr/local/bin/bun
WORKDIR /app
COPY --from=build /app/.next/standalone ./
COPY --from=build /app/.next/static .next/static
ENV NODE_ENV=production NEXT_TELEMETRY_DISABLED=1 HOSTNAME=0.0.0.0 PORT=4000
USER 10001:10001
EXPOSE 4000
CMD ["bun", "server.js"]
