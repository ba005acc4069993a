# Bun and the skeleton's dependencies, usable by any user with no network. A pack's last stage builds
# on `base` and copies /opt/factory from `dependencies`, so that packs share the layers between.

FROM debian:trixie-slim AS bun
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io ca-certificates npm
# Empty unless the build runs behind a company's certificate authority.
COPY ca-bundle.crt /tmp/
RUN cat /tmp/ca-bundle.crt /etc/ssl/certs/ca-certificates.crt > /tmp/trusted.crt
ENV NODE_EXTRA_CA_CERTS=/tmp/trusted.crt
RUN npm install --prefix /opt/bun --no-audit --no-fund bun@1.5.0 \
 && cp -L /opt/bun/node_modules/.bin/bun /usr/local/bin/bun

FROM bun AS dependencies
WORKDIR /opt/factory
COPY skeleton/package.json skeleton/bun.lock ./
# The cache stays, so that the final check can install from the lockfile offline.
RUN BUN_INSTALL_CACHE_DIR=/opt/factory/cache bun install --frozen-lockfile --ignore-scripts \
 && chmod -R a+rX,go-w /opt/factory

FROM debian:trixie-slim AS base
COPY --from=bun /usr/local/bin/bun /usr/local/bin/bun
# Bun must not take a `node` shim, settings or cached code from a folder that can be written to.
RUN ln -s bun /usr/local/bin/node
ENV XDG_CONFIG_HOME=/opt/factory \
    BUN_RUNTIME_TRANSPILER_CACHE_PATH=0 \
    DO_NOT_TRACK=1 \
    NO_COLOR=1
