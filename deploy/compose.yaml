# LEVERET_PASSWORD=... docker compose --file deploy/compose.yaml up
name: leveret

services:
  leveret:
    build: ..
    image: leveret
    restart: unless-stopped
    environment:
      LEVERET_DEFAULT_USER: ${LEVERET_USER:-admin}
      LEVERET_DEFAULT_PASSWORD: ${LEVERET_PASSWORD:?set LEVERET_PASSWORD to the first user's password}
    # For this machine only. Turn TLS on before you publish the ports to a network.
    ports:
      - 127.0.0.1:5672:5672
      - 127.0.0.1:15672:15672
    volumes:
      - data:/var/lib/leveret
    ulimits:
      nofile: 131072
    stop_grace_period: 30s

volumes:
  data:
