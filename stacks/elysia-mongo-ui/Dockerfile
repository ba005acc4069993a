
FROM browser
COPY --from=web /opt/web /opt/web
COPY --from=dependencies /opt/factory /opt/factory
