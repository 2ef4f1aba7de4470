# pip is there for conda_forge.py, which installs another JDK or build tool at set-up.
FROM patchwall-base
RUN mkdir -p /usr/share/man/man1 && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        default-jdk-headless maven python3-pip \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
    && mvn --version
