# Both images of the Compose stack. up.sh prepares the build context and names the base,
# which is the sandboxes' own Debian, so the stack needs no container registry.
ARG BASE

FROM ${BASE} AS services
RUN mkdir -p /etc/postgresql-common \
    && echo "create_main_cluster = false" > /etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        -o Dpkg::Options::=--force-confold postgresql redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/postgres /usr/local/bin/
COPY start-postgres.sh /usr/local/bin/

FROM ${BASE} AS installer
ARG PIP_INDEX_URL
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
COPY ca.pem requirements.txt /tmp/
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --cert /tmp/ca.pem --no-deps --requirement /tmp/requirements.txt
COPY *.whl /tmp/
RUN /opt/venv/bin/pip install --no-index --no-deps /tmp/*.whl

FROM ${BASE} AS patchwall
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/patchwall patchwall
COPY --from=installer /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PATCHWALL_HOME=/var/lib/patchwall
USER patchwall
WORKDIR /var/lib/patchwall
CMD ["patchwall", "--help"]
