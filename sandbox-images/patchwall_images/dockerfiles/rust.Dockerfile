# Of LLVM's tools, coverage needs two, in the version that rustc uses.
FROM patchwall-base
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends cargo-web rustc-web \
    && llvm=llvm-$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p') \
    && cd /tmp && apt-get download "$llvm" \
    && dpkg-deb --fsys-tarfile "$llvm"_*.deb \
        | tar -x -C / "./usr/lib/$llvm/bin/llvm-cov" "./usr/lib/$llvm/bin/llvm-profdata" \
    && ln -s "/usr/lib/$llvm/bin/llvm-cov" "/usr/lib/$llvm/bin/llvm-profdata" /usr/bin/ \
    && llvm-cov --version \
    && rm -rf /tmp/llvm-*.deb /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
