apiVersion: v2
name: attestary
description: Attestary's API, workers and scheduled jobs. PostgreSQL, S3, Kafka and the identity provider are yours.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
