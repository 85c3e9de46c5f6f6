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
  # The drain delay, and then time for gunicorn to finish its requests.
  stop_grace_period: 40s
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
