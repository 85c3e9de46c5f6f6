# Two gunicorn replicas behind HAProxy. docs/docker.md walks through it.
#
#   ../build-image
#   docker compose up --build --detach
#   curl localhost:8080
#   docker compose restart web1    # no request fails meanwhile

x-replica: &replica
  build:
    context: .
    args:
      PYTHON_IMAGE: ${PYTHON_IMAGE:-python:3.13-slim}
  environment:
    # HAProxy polls this port, which answers 503 from the stop request on.
    DRAINIT_READY_PORT: "8081"
    DRAINIT_READY_CHECK: http://:8000/health
    # Serve on until the traffic has ended. The delay covers HAProxy's lag when requests are rare.
    DRAINIT_DRAIN_DELAY: 2s
    DRAINIT_DRAIN_TIMEOUT: 20s
    DRAINIT_GRACE: 25s
  # Docker's SIGKILL, which must come after DRAINIT_GRACE.
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]

services:
  web1:
    <<: *replica
    hostname: web1
  web2:
    <<: *replica
    hostname: web2
  balancer:
    image: ${HAPROXY_IMAGE:-haproxy:lts-alpine}
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      - "127.0.0.1:${WEB_PORT:-8080}:8080"
    depends_on:
      web1:
        condition: service_healthy
      web2:
        condition: service_healthy
