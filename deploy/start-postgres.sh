#!/bin/sh
# Makes the database on first use, then becomes PostgreSQL.
set -eu
data=/var/lib/postgresql/data
if [ ! -d "$data" ]; then
    # Under another name until it is whole, so that an interrupted first start can be repeated.
    rm -rf "$data.new"
    printf '%s\n' "$POSTGRES_PASSWORD" |
        initdb "$data.new" --username patchwall --pwfile /dev/stdin --auth scram-sha-256 --encoding UTF8 --no-locale
    echo "host all all all scram-sha-256" >> "$data.new/pg_hba.conf"
    echo "CREATE DATABASE patchwall" | postgres --single -D "$data.new" postgres
    mv "$data.new" "$data"
fi
exec postgres -D "$data" -h '*'
