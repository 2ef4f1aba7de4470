# Debian 12's own Go is 1.19, which cannot read today's go.mod files. Debian 13's needs only a C library.
FROM patchwall-base
RUN mirror=$(apt-get update -qq && apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1) \
    && echo "deb $mirror trixie main" > /tmp/trixie.list \
    && apt="apt-get -o Dir::Etc::SourceList=/tmp/trixie.list -o Dir::Etc::SourceParts=/dev/null" \
    && cd /tmp && $apt update && $apt download golang-1.24-go golang-1.24-src \
    && for package in golang-*.deb; do dpkg-deb --extract "$package" /; done \
    && ln -s /usr/lib/go-1.24/bin/go /usr/lib/go-1.24/bin/gofmt /usr/bin/ \
    && find /usr/share/go-1.24/ \( -name testdata -o -name '*_test.go' \) -prune -exec rm -rf {} + \
    && rm -rf /usr/share/go-1.24/test /tmp/golang-*.deb /tmp/trixie.list /var/lib/apt/lists/* \
    && go version
