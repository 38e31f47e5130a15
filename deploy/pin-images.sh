#!/bin/sh
# Writes each image's present digest after its tag. It changes no file unless every image was found.
set -eu
cd "$(dirname "$0")/.."
files="Dockerfile deploy/compose/compose.yaml deploy/helm/attestary/values.yaml"
edits=

for image in $(grep -ohE '(docker|quay)\.io/[a-z0-9/_-]+:[A-Za-z0-9._-]+' $files | sort -u); do
    digest=$(docker buildx imagetools inspect "$image" --format '{{.Manifest.Digest}}')
    echo "$digest" | grep -qxE 'sha256:[0-9a-f]{64}' || { echo "$image: the registry gave no digest." >&2; exit 1; }
    echo "$image@$digest"
    edits="$edits s#$image(@sha256:[0-9a-f]+)?\$#$image@$digest#;"
done
for file in $files; do
    sed -E "$edits" "$file" >"$file.new"
    mv "$file.new" "$file"
done
