FROM patchwall-base
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        catch2 cmake libgmock-dev libgtest-dev ninja-build \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
