import pytest

from app.workers.kafka_settings import KafkaSettings

SASL = {"security_protocol": "SASL_SSL", "sasl_username": "attestary", "sasl_password": "marker-word"}


def test_the_password_is_not_shown():
    settings = KafkaSettings("127.0.0.1:9092, [::1]:9093,localhost", **SASL)

    assert "marker-word" not in repr(settings)
    assert settings.servers == ["127.0.0.1:9092", "[::1]:9093", "localhost"]
    assert settings.topic == "attestation.events.v1"


@pytest.mark.parametrize(
    ("wrong", "variable"),
    [
        ({"bootstrap_servers": ""}, "BOOTSTRAP_SERVERS"),
        ({"bootstrap_servers": "kafka://localhost:9092"}, "BOOTSTRAP_SERVERS"),
        ({"bootstrap_servers": "localhost:99999"}, "BOOTSTRAP_SERVERS"),
        ({"topic": "two words"}, "TOPIC"),
        ({"security_protocol": "TLS"}, "SECURITY_PROTOCOL"),
        (SASL | {"security_protocol": "PLAINTEXT"}, "SECURITY_PROTOCOL"),
        ({"ssl_ca_file": "ca.pem"}, "SECURITY_PROTOCOL"),
        (SASL | {"sasl_mechanism": "GSSAPI"}, "SASL_MECHANISM"),
        (SASL | {"sasl_username": None}, "SASL_USERNAME"),
        (SASL | {"sasl_password": ""}, "SASL_PASSWORD"),
        (SASL | {"ssl_ca_file": "absent.pem"}, "SSL_CA_FILE"),
        (SASL | {"ssl_ca_file": __file__}, "SSL_CA_FILE"),
        (SASL | {"ssl_cert_file": __file__}, "SSL_CERT_FILE"),
        (SASL | {"ssl_key_file": "client.key"}, "SSL_CERT_FILE"),
    ],
)
def test_a_mistake_names_its_variable(wrong, variable):
    with pytest.raises(ValueError, match=f"^ATTESTARY_KAFKA_{variable} ") as caught:
        KafkaSettings(**{"bootstrap_servers": "127.0.0.1:9092"} | wrong)

    assert "marker-word" not in str(caught.value)
