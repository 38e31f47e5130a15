"""The background loops. Any number of processes may run them against one database."""

from app.workers.kafka_settings import KafkaSettings
from app.workers.supervisor import Workers

__all__ = ["KafkaSettings", "Workers"]
