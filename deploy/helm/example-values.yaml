image:
  repository: registry.acme.example/attestary
hosts:
  app: approvals.acme.example
  files: acme-files.example
trustedProxies: [10.42.0.0/16]
trustConfigMap: acme-authorities
settings:
  REGION: eu-north
database:
  host: postgres.acme.example
storage:
  endpoint: https://s3.eu-north-1.amazonaws.com
  region: eu-north-1
kafka:
  bootstrapServers: kafka-1.acme.example:9093,kafka-2.acme.example:9093
mail:
  host: smtp.acme.example
  from: Approvals <approvals@acme.example>
jobs:
  schedules:
    drill: "10 4 * * 0"
