# npm is unpacked and not installed: for one parser in node-css-loader, apt would add webpack and Babel.
FROM patchwall-base
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends nodejs \
    && cd /var/cache/apt/archives && rm -f ./*.deb \
    && apt-get install --yes --no-install-recommends --download-only \
        $(apt-cache depends --important npm | grep -oE 'Depends: <?node-[a-z0-9.-]+' \
            | grep -oE 'node-.*' | grep -v css) \
    && apt-get download npm node-css-loader node-css-selector-tokenizer node-util-deprecate \
    && for package in *.deb; do dpkg-deb --extract "$package" /; done \
    && npm ls --prefix /tmp \
    && rm -rf ./*.deb /var/lib/apt/lists/*
