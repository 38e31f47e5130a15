#!/bin/sh
# Makes the stack's passwords and keys in .env, and an authority and its certificates in private/. Keeps what exists.
set -eu
cd "$(dirname "$0")"
umask 077

touch .env
for name in POSTGRES_PASSWORD OWNER_PASSWORD API_PASSWORD WORKER_PASSWORD ERASER_PASSWORD OPERATOR_PASSWORD \
    S3_ROOT_SECRET S3_API_SECRET S3_WORKER_SECRET S3_READER_SECRET KAFKA_PASSWORD KAFKA_CONSUMER_PASSWORD \
    KEYCLOAK_PASSWORD CLIENT_SECRET FIRST_PASSWORD SECRET_KEY MASTER_KEYS BACKUP_KEYS; do
    case $name in *_KEY | *_KEYS) bytes=32 ;; *) bytes=20 ;; esac
    grep -q "^$name=" .env || { value=$(openssl rand -hex $bytes) && echo "$name=$value" >>.env; }
done

# Each container reads its files as another user. This folder's mode keeps the host's users out.
mkdir -p private
cd private
umask 022
certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -config /dev/null "$@"; }

# The constraint keeps a browser that trusts this authority from believing it about any real site.
[ -f ca.crt ] || certify -days 3650 -subj "/CN=Attestary compose authority" -keyout ca.key -out ca.crt \
    -addext "basicConstraints=critical,CA:true" -addext "keyUsage=critical,keyCertSign" \
    -addext "subjectKeyIdentifier=hash" \
    -addext "nameConstraints=critical,permitted;DNS:localhost,permitted;DNS:postgres,permitted;DNS:kafka,permitted;DNS:s3"

issue() {
    [ ! -f "$1/both.pem" ] || return 0
    mkdir -p "$1"
    certify -days 365 -subj "/O=Attestary $1" -CA ca.crt -CAkey ca.key -keyout "$1/private.key" -out "$1/public.crt" \
        -addext "subjectAltName=$2" -addext "extendedKeyUsage=serverAuth" -addext "authorityKeyIdentifier=keyid"
    chmod 644 "$1/private.key"
    cat "$1/private.key" "$1/public.crt" >"$1/both.pem"
}
for server in postgres kafka s3; do issue $server "DNS:$server,DNS:localhost"; done
issue keycloak DNS:id.localhost
issue proxy DNS:approvals.localhost,DNS:files.localhost
