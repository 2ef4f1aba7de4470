FROM patchwall-base
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        python-is-python3 python3-dev python3-pip python3-venv \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# uv's minor releases remove flags. The upper bound alone lets a mirror that lags behind serve an older one.
RUN pip install --no-cache-dir --break-system-packages 'uv<0.15'
