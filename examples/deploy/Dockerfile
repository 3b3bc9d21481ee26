# An image of the release bundle. The build's context is the folder that holds the bundle:
#   docker build -f examples/deploy/Dockerfile -t ackline:0.2.0 \
#     --build-arg BUNDLE="ackline-0.2.0-linux-$(uname -m).tar.gz" dist
FROM debian:13-slim AS bundle
ARG BUNDLE
COPY ${BUNDLE} /bundle.tar.gz
RUN mkdir /opt/ackline \
 && tar -xzf /bundle.tar.gz -C /opt/ackline --strip-components=1 --no-same-owner

FROM debian:13-slim
# The bundle brings its own libraries, and trusts the system's CA certificates.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/ackline --shell /usr/sbin/nologin ackline \
 && install -d -o ackline -g ackline -m 0700 /var/lib/ackline /run/ackline
COPY --from=bundle /opt/ackline /opt/ackline
ENV PATH=/opt/ackline/bin:/usr/local/bin:/usr/bin:/bin
# SQLite sorts in a file while it migrates a journal, and /tmp may be read-only.
ENV SQLITE_TMPDIR=/var/lib/ackline
# By number, so that Kubernetes can see that it is not root.
USER 10001:10001
# A bundle for another architecture fails here, and not at its first start.
RUN ["ackline", "--version"]
EXPOSE 8080 9464
ENTRYPOINT ["ackline"]
# With no other side active, it starts as the active one.
CMD ["serve", "--standby", "--config", "/etc/ackline/config/ackline.json"]
