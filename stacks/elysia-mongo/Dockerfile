
FROM browser
COPY --from=dependencies /opt/factory /opt/factory
