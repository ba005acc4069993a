# A cluster on one host: docker compose up --scale worker=4. See docs/deploy.md.
# A setting with no value is passed on from your environment or .env, if it is there.
name: factory

x-proxies: &proxies
  http_proxy:
  https_proxy:
  no_proxy:

x-telemetry: &telemetry
  FACTORY_LOG:
  FACTORY_LOG_FORMAT:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:

x-build: &build
  context: .
  network: ${FACTORY_BUILD_NETWORK:-default}

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

# `init` builds the image, once, for all three.
x-program: &program
  <<: *hardened
  image: ${FACTORY_IMAGE:-factory}
  pull_policy: never

services:
  init:
    <<: *program
    build:
      <<: *build
      dockerfile: deploy/Dockerfile
      args:
        <<: *proxies
        PROFILE: ${FACTORY_PROFILE:-release}
    command: [factory-secrets]
    restart: "no"
    healthcheck: { disable: true }
    network_mode: none
    volumes:
      - coordinator-secrets:/run/factory/coordinator
      - worker-secrets:/run/factory/worker
      - redis-secrets:/run/factory/redis

  redis:
    <<: *hardened
    image: factory-redis
    pull_policy: never
    build:
      <<: *build
      dockerfile: deploy/redis.Dockerfile
      args: *proxies
    depends_on:
      init: { condition: service_completed_successfully }
    networks: [store]
    volumes:
      - redis-data:/data
      - redis-secrets:/run/factory/redis:ro

  coordinator:
    <<: *program
    command:
      - sh
      - -c
      - >-
        FACTORY_REDIS="redis://:$$(cat /run/factory/redis/password)@redis"
        exec coordinator start --listen 0.0.0.0:7420 --advertise coordinator --credentials /run/factory/coordinator
    environment:
      <<: [*proxies, *telemetry]
      LLM_PROVIDER:
      LLM_TIMEOUT_MS:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      GROQ_API_KEY:
      GROQ_BASE_URL:
      OLLAMA_API_KEY:
      OLLAMA_HOST:
      OLLAMA_CONTEXT_LENGTH:
      LANGSMITH_TRACING:
      LANGSMITH_API_KEY:
      LANGSMITH_ENDPOINT:
      LANGSMITH_PROJECT:
      OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT:
      TELEGRAM_BOT_TOKEN:
      TELEGRAM_CHAT_ID:
      TELEGRAM_BASE_URL:
      FACTORY_WEBHOOK_URL:
      NOTIFICATION_INTERVAL_MS:
      FACTORY_KEEP_DAYS:
      FACTORY_MAX_RUNS:
    depends_on:
      redis: { condition: service_healthy }
    networks: [default, store]
    ports: ["127.0.0.1:${FACTORY_PORT:-7420}:7420"]
    # It waits up to 300 s for the model calls in flight.
    stop_grace_period: 330s
    tmpfs: ["/var/lib/factory:uid=10001,gid=10001,mode=0700"]
    volumes:
      - coordinator-secrets:/run/factory/coordinator:ro
      - redis-secrets:/run/factory/redis:ro

  worker:
    <<: *program
    # Root only until factory-with-engine has joined the socket's group.
    user: "0:0"
    cap_add: [SETGID, SETUID]
    command: [factory-with-engine, worker, join, "https://coordinator:7420"]
    environment:
      <<: [*proxies, *telemetry]
      FACTORY_TOKEN_FILE: /run/factory/worker/worker.token
      # Workers share this host's cores, so the default of one for each core would multiply.
      FACTORY_SANDBOXES: ${FACTORY_SANDBOXES:-2}
      FACTORY_SLOTS:
      FACTORY_BUILD_NETWORK:
      FACTORY_REGISTRY:
      FACTORY_REGISTRY_USER:
      FACTORY_REGISTRY_PASSWORD:
    depends_on:
      coordinator: { condition: service_healthy }
    # It drains for up to 600 s, then removes its containers.
    stop_grace_period: 630s
    volumes:
      - worker-secrets:/run/factory/worker:ro
      - ${FACTORY_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

networks:
  store: { internal: true }

volumes:
  coordinator-secrets:
  worker-secrets:
  redis-secrets:
  redis-data:
