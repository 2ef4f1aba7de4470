# What every toolchain shares. Python runs the sandbox's runner; the compilers link native extensions.
FROM debian:bookworm-slim
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates g++ git make netbase pkg-config python3 tzdata \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
