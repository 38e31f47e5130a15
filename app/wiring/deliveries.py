"""The ways out for webhooks, chat and mail, from the settings."""

from collections.abc import Iterator

from app.notifications.channels.mail import Mailer
from app.notifications.channels.smtp import Smtp
from app.notifications.service.sending import Post
from app.outbox.egress.client import Egress, trusting
from app.outbox.egress.guard import Guard
from app.wiring.settings import Settings, variable


def guard(settings: Settings) -> Guard:
    return Guard(settings.egress_allowed_networks)


def post(settings: Settings, otherwise: Mailer | None = None) -> Post:
    """`otherwise` takes the mail if no server is named."""
    ca_file = str(settings.egress_ca_file) if settings.egress_ca_file else None
    return Post(settings.public_url, _smtp(settings) or otherwise, Egress(guard(settings), ca_file), settings.region)


def faults(settings: Settings) -> Iterator[str]:
    try:
        _smtp(settings)
    except ValueError as error:
        yield str(error)
    # Someone who sets these expects mail, and would get none.
    stray = [
        variable(name)
        for name, field in Settings.model_fields.items()
        if name.startswith("smtp_") and getattr(settings, name) != field.default
    ]
    if stray and not settings.smtp_host:
        yield f"ATTESTARY_SMTP_HOST is not set. Set it, or unset {', '.join(stray)}."
    if settings.egress_ca_file:
        try:
            trusting(str(settings.egress_ca_file))
        except OSError as error:
            yield f"ATTESTARY_EGRESS_CA_FILE must name a readable file of PEM certificates ({error.strerror})."


def links_have_a_target(settings: Settings) -> Iterator[str]:
    if settings.smtp_host and not settings.public_url:
        yield "ATTESTARY_PUBLIC_URL is not set. Links in mail need it, such as https://approvals.acme.example."


def _smtp(settings: Settings) -> Smtp | None:
    if settings.smtp_host is None:
        return None
    return Smtp(
        settings.smtp_host,
        settings.smtp_mail_from,
        settings.smtp_port,
        settings.smtp_security,
        settings.smtp_username,
        settings.smtp_password.get_secret_value() if settings.smtp_password else None,
        settings.smtp_ca_file,
    )
