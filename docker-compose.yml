# A lab's server. docs/server.md says what goes in the file .env, which has no defaults for secrets.

x-wormcast: &wormcast
  build:
    context: .
    args: {TORCH_INDEX: "${TORCH_INDEX:-}"}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    WORMCAST_DATA_DIR: /data
    WORMCAST_DATABASE_URL: postgresql://wormcast:${POSTGRES_PASSWORD:?put it in .env}@postgres:5432/wormcast
    WORMCAST_BROKER_URL: redis://:${REDIS_PASSWORD:?put it in .env}@redis:6379/0
    WORMCAST_BASE_URL: ${WORMCAST_BASE_URL:?put the address that people will open in .env}
    WORMCAST_TIME_ZONE: ${WORMCAST_TIME_ZONE:?put a zone such as Europe/Madrid in .env}
    WORMCAST_SMTP_URL: ${WORMCAST_SMTP_URL:-}
    WORMCAST_MAIL_FROM: ${WORMCAST_MAIL_FROM:-}
    WORMCAST_NOTICE_DELAY_SECONDS: ${WORMCAST_NOTICE_DELAY_SECONDS:-}
  volumes:
    - ${DATA_FOLDER:-data}:/data
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  web:
    <<: *wormcast
    command: [wormcast, serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    ports:
      - ${PUBLISH_WEB:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *wormcast
    command: [wormcast, worker]
    healthcheck:
      <<: *checks
      test: [CMD, wormcast, worker, --check]

  gpu-worker:
    <<: *wormcast
    profiles: [gpu]
    build: .
    command: [wormcast, worker, --queue, photos, --queue, training]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
    healthcheck:
      <<: *checks
      test: [CMD, wormcast, worker, --queue, photos, --queue, training, --check]

  scheduler:
    <<: *wormcast
    command: [wormcast, scheduler]
    healthcheck:
      <<: *checks
      test: [CMD, wormcast, scheduler, --check]

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    # The default of 100 is too few once several workers have joined a busy web server.
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: wormcast
      POSTGRES_DB: wormcast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    ports:
      - ${PUBLISH_POSTGRES:-127.0.0.1:}:5432
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, wormcast]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7-bookworm
    user: redis
    restart: unless-stopped
    # It saves nothing: the database knows every job, and sends again whatever Redis loses.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?put it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in .env}
    volumes:
      - redis:/data
    ports:
      - ${PUBLISH_REDIS:-127.0.0.1:}:6379
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

volumes:
  data:
  postgres:
  redis:
