
# The front end's dependencies. A pack's last stage copies /opt/web from here.
FROM bun AS web
WORKDIR /opt/web
COPY skeleton/web/package.json skeleton/web/bun.lock ./
RUN BUN_INSTALL_CACHE_DIR=/opt/web/cache bun install --frozen-lockfile --ignore-scripts \
 && chmod -R a+rX,go-w /opt/web
