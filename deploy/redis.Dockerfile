# Redis with the settings that the coordinator insists on. It reads its password from /run/factory/redis/password.
# Build it from the repository's root: docker build -f deploy/redis.Dockerfile -t factory-redis .

FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends redis-server \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /data factory \
 && install -d -o factory -g factory -m 700 /data /run/factory/redis
COPY deploy/redis.conf /etc/factory-redis.conf
COPY deploy/bin/redis-start deploy/bin/redis-healthy /usr/local/bin/
RUN chmod a+r /etc/factory-redis.conf && chmod a+rx /usr/local/bin/redis-*
USER 10001:10001
EXPOSE 6379
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["redis-healthy"]
CMD ["redis-start"]
