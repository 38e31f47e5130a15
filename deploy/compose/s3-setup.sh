#!/bin/sh
# The buckets, and a login with its own policy for each kind of process. It can be run again.
set -eu
policies=${POLICIES:-/policies}

mc ready s3
mc mb --ignore-existing s3/attestary-files
mc mb --ignore-existing --with-lock s3/attestary-checkpoints
mc retention set --default compliance 30d s3/attestary-checkpoints

login() {
    mc admin policy create s3 "attestary-$1" "$policies/s3-$1.json"
    mc admin user add s3 "attestary-$1" "$2"
    mc admin policy attach s3 "attestary-$1" --user "attestary-$1"
}
login api "$S3_API_SECRET"
login worker "$S3_WORKER_SECRET"
login reader "$S3_READER_SECRET"
