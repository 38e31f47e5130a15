#!/bin/sh
# The topic, and the least that its producer and one consumer need. It can be run again.
# The arguments go to Kafka's tools: kafka-acls.sh --bootstrap-server HOST:PORT [--command-config FILE]
set -eu
topic=${TOPIC:-attestation.events.v1}

kafka-topics.sh "$@" --create --if-not-exists --topic "$topic" \
    --partitions "${PARTITIONS:-12}" --replication-factor "${REPLICAS:-3}" \
    --config "min.insync.replicas=${IN_SYNC_REPLICAS:-2}"

# Only the workers connect. Write on the topic is enough for an idempotent producer, and implies Describe.
kafka-acls.sh "$@" --add --allow-principal "User:${PRODUCER:-attestary}" --operation Write --topic "$topic"

# All tenants share the topic. Give a tenant's own systems the feed or a webhook instead.
if [ -n "${CONSUMER:-}" ]; then
    kafka-acls.sh "$@" --add --allow-principal "User:$CONSUMER" --operation Read --topic "$topic" --group "$CONSUMER"
fi
