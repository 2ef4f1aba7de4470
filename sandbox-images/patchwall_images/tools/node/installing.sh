# Read before an install. Yarn 2+ reads no .npmrc, so it is given the registry that npm has.
registry=$(cd / && npm config get registry)
grep -qs '^npmRegistryServer' .yarnrc.yml || export YARN_NPM_REGISTRY_SERVER="${YARN_NPM_REGISTRY_SERVER:-$registry}"
# Native addons compile against the headers that came with Node, and download none.
prefix=$(node -p 'path.resolve(process.execPath, "../..")')
[ ! -d "$prefix/include/node" ] || export npm_config_nodedir="$prefix"
[ -z "${PATCHWALL_AS_OF-}" ] || export npm_config_before="${PATCHWALL_AS_OF}T23:59:59Z"
