# From the repository's root: docker build -f backend/Dockerfile .
FROM debian:trixie-slim AS python
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io ca-certificates python3-venv \
 && rm -rf /var/lib/apt/lists/*

FROM python AS build
WORKDIR /build
# Behind a company's certificate authority, put its bundle in the root as ca-bundle.crt.
COPY backend/requirements.txt ca-bundle.cr[t] ./
RUN if [ -s ca-bundle.crt ]; then export PIP_CERT=/build/ca-bundle.crt; fi \
 && python3 -m venv /opt/venv \
 && /opt/venv/bin/pip install --require-hashes --only-binary :all: --requirement requirements.txt

FROM python
COPY --from=build /opt/venv /opt/venv
WORKDIR /srv/backend
COPY openapi.json /srv/
# Not backend/local: the stand-in for Supabase Auth must not exist in production.
COPY backend/app app
ENV HOST=0.0.0.0 PORT=3000
USER 10001:10001
EXPOSE 3000
CMD ["/opt/venv/bin/python", "-m", "app"]
