# The backend's Python and its dependencies, and PostgreSQL with a data folder that is ready to start.

FROM bun AS python-dependencies
RUN apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io python3-venv
ENV SSL_CERT_FILE=/tmp/trusted.crt PIP_CERT=/tmp/trusted.crt
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --only-binary :all: uv==0.14.0
WORKDIR /opt/backend
COPY skeleton/backend/requirements.txt skeleton/backend/requirements-dev.txt ./
# Compiled now, because nothing can be written here later.
RUN /opt/uv/bin/uv venv --python /usr/bin/python3 .venv \
 && /opt/uv/bin/uv pip sync --no-cache --require-hashes --only-binary :all: --compile-bytecode \
      requirements.txt requirements-dev.txt \
 && chmod -R a+rX,go-w /opt/backend

FROM browser
# Debian's own cluster and the JIT compiler are never used.
RUN mkdir -p /etc/postgresql-common \
 && echo "create_main_cluster = false" > /etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      -o Dpkg::Options::=--force-confold python3 postgresql-17 \
 && rm -rf /var/lib/apt/lists/* /usr/lib/*/libLLVM* /usr/lib/*/libz3* /usr/lib/postgresql/17/lib/bitcode
# As on Supabase, `postgres` owns the data but is no superuser. The superuser cannot sign in.
RUN install -d -o postgres /opt/postgres \
 && runuser -u postgres -- /usr/lib/postgresql/17/bin/initdb --pgdata /opt/postgres --username installer \
      --encoding UTF8 --locale C.UTF-8 --locale-provider icu --icu-locale en-US --wal-segsize 1 --no-sync \
 && printf '%s\n' "create role postgres login createdb createrole bypassrls in role pg_signal_backend" \
      "alter role installer nologin" \
      | runuser -u postgres -- /usr/lib/postgresql/17/bin/postgres --single -D /opt/postgres -c exit_on_error=on postgres \
 && echo "host all all 127.0.0.1/32 trust" > /opt/postgres/pg_hba.conf \
 && printf '%s\n' "listen_addresses = '127.0.0.1'" "unix_socket_directories = ''" "dynamic_shared_memory_type = mmap" \
      "shared_buffers = 32MB" "max_wal_size = 64MB" "fsync = off" "jit = off" > /opt/postgres/postgresql.conf \
 && chmod -R a+rX /opt/postgres
COPY --from=python-dependencies /opt/uv/bin/uv /usr/local/bin/uv
COPY --from=python-dependencies /opt/backend /opt/backend
COPY --from=web /opt/web /opt/web
COPY --from=dependencies /opt/factory /opt/factory
