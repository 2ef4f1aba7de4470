# Debian's Node is past its end of life. Set-up uses pip to fetch another release if a project asks for one.
FROM patchwall-base
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-pip \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
RUN pip install --quiet --no-cache-dir --target /tmp/client py-rattler \
    && PYTHONPATH=/tmp/client RATTLER_CACHE_DIR=/tmp/client/cache python3 -c "import asyncio, os, rattler as r; \
found = asyncio.run(r.solve(['${PATCHWALL_CONDA_CHANNEL:-conda-forge}'], ['nodejs=24'], \
virtual_packages=r.VirtualPackage.detect())); \
asyncio.run(r.install(found, '/opt/node', show_progress=False)); os._exit(0)" \
    && ln -s /opt/node/bin/node /opt/node/bin/npm /opt/node/bin/npx /usr/local/bin/ \
    && rm -rf /tmp/client /opt/node/share /opt/node/lib/*.a \
    && npm --version
