FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /build/package.json /build/LICENSE /opt/leveret/
COPY --from=build /build/node_modules /opt/leveret/node_modules
COPY --from=build /build/dist /opt/leveret/dist
RUN ln -s /opt/leveret/dist/cli.js /usr/local/bin/leveret \
 && install -d -o node -g node -m 700 /var/lib/leveret

# guest cannot log in from outside the container: set LEVERET_DEFAULT_USER and LEVERET_DEFAULT_PASSWORD.
ENV LEVERET_HOST=0.0.0.0 LEVERET_LOG_FORMAT=json
# The node user, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
# The data goes to the default, ./leveret-data, so that any setting can name another place.
WORKDIR /var/lib/leveret
VOLUME /var/lib/leveret
EXPOSE 5672 15672 5671 15671
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["leveret", "ping"]
ENTRYPOINT ["leveret"]
CMD ["serve"]
