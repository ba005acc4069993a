
FROM base
COPY --from=dependencies /opt/factory /opt/factory
