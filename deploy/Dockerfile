# The three programs in one image, because a coordinator refuses a worker of another version.
# Build it from the repository's root: docker build -f deploy/Dockerfile -t factory .

FROM debian:trixie-slim AS base
# deploy/ca-bundle.crt exists only behind a company's certificate authority. The brackets make it
# optional, as long as one other file is copied with it.
COPY LICENSE deploy/ca-bundle.cr[t] /usr/share/factory/
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && touch /usr/share/factory/ca-bundle.crt \
 && chmod -R a+rX /usr/share/factory

FROM base AS build
# Debian's plain cargo is too old; this one is kept current for its browsers.
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io cargo-web gcc libc6-dev \
 && cat /usr/share/factory/ca-bundle.crt /etc/ssl/certs/ca-certificates.crt > /tmp/trusted.crt
ENV CARGO_HTTP_CAINFO=/tmp/trusted.crt
WORKDIR /source
COPY . .
ARG PROFILE=release
RUN cargo build --locked --profile "$PROFILE" -p factoryctl -p factory-coordinator -p factory-worker \
 && mkdir /programs \
 && install -s target/*/coordinator target/*/worker target/*/factoryctl /programs \
 && install deploy/bin/factory-* /programs \
 && rm -rf target ~/.cargo

FROM base
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/factory factory \
 && install -d -o factory -g factory -m 700 /var/lib/factory \
      /run/factory/coordinator /run/factory/worker /run/factory/redis \
 && cat /usr/share/factory/ca-bundle.crt >> /etc/ssl/certs/ca-certificates.crt
COPY --from=build /programs /usr/local/bin
ENV FACTORY_HOME=/var/lib/factory \
    FACTORY_CA_BUNDLE=/usr/share/factory/ca-bundle.crt \
    FACTORY_MONITOR=0.0.0.0:7421
USER 10001:10001
WORKDIR /var/lib/factory
EXPOSE 7420 7421
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["factory-healthy"]
CMD ["factoryctl", "--help"]
