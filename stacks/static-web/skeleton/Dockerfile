# Serves site/ on port 8080, for a host that runs containers. Any static host will do instead.
FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io nginx \
 && rm -rf /var/lib/apt/lists/*
COPY tools/nginx.conf /etc/nginx/nginx.conf
COPY site /srv/site
USER 10001:10001
EXPOSE 8080
CMD ["nginx", "-e", "stderr"]
