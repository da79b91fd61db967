# One image for every service, the sandbox and the command line. It has no chdb: services query a ClickHouse server.
ARG NODE=node:22-bookworm-slim

FROM ${NODE} AS build
WORKDIR /app
COPY . .
RUN npm pkg delete optionalDependencies
RUN npm ci --ignore-scripts --no-audit --no-fund
RUN npm run build
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund
# The workspaces are in the bundle, so their links would only dangle.
RUN rm -rf node_modules/@stumper

FROM ${NODE}
ENV NODE_ENV=production
# It confines opponents.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/examples examples
COPY --from=build /app/schema schema
RUN ln -s /app/dist/stumper.js /usr/local/bin/stumper && install -d -o 1000 -g 1000 /state
USER 1000:1000
ENTRYPOINT ["stumper"]
CMD ["--help"]
