"""The dependencies other than the database. No probe sends an event or a mail, or creates a topic."""

import asyncio
import io
import os
import re
import secrets
import ssl
from contextlib import suppress

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from obstore.exceptions import PermissionDeniedError, UnauthenticatedError

from app.attachments import scanner
from app.attachments.clamd import NoVerdict
from app.attachments.errors import StorageUnavailable
from app.attachments.model import ScanState
from app.attachments.objects import FAILURES, ObjectStore
from app.authz.tokens import Issuer
from app.authz.tokens.fetch import FetchFailed, fetch_keys
from app.db.tx import PLATFORM
from app.notifications.channels.smtp import Smtp
from app.notifications.model import NotSent
from app.wiring import deliveries, evidence, files
from app.wiring.doctor.errors import NotTried, require_none
from app.wiring.errors import CannotRun
from app.wiring.settings import Settings
from app.workers.kafka_settings import KafkaSettings

_PROBE = b"Attestary checks that this can be stored and scanned."
_SCANNER_ADVICE = {
    "scanner-unreachable": "clamd cannot be reached. Start it, or correct ATTESTARY_SCANNER.",
    "scanner-ignores-limits": "clamd passes files beyond its limits. Set AlertExceedsMax yes, with ScanArchive on.",
    "scanner-ignores-encryption": "clamd passes encrypted files. Set AlertEncrypted yes, with ScanPDF on.",
}
_MAIL_ADVICE = {
    "connection-failed": "Check ATTESTARY_SMTP_HOST, ATTESTARY_SMTP_PORT and the server.",
    "tls-failed": "Check ATTESTARY_SMTP_SECURITY, and that the certificate has the host's name and is trusted.",
    "smtp-extension-missing": "It offers no STARTTLS or no login. Check ATTESTARY_SMTP_SECURITY and the port.",
    "smtp-530": "It wants TLS or a login. Check ATTESTARY_SMTP_SECURITY and ATTESTARY_SMTP_USERNAME.",
    "smtp-535": "Check ATTESTARY_SMTP_USERNAME and ATTESTARY_SMTP_PASSWORD.",
}
# A login in an address, or its query.
_PRIVATE_PARTS = re.compile(r"(?<=//)[^/\s]*@|\?\S*?(?=:?(\s|$))")


def storage(settings: Settings) -> str:
    require_none([*files.storage_named(settings), *files.storage_faults(settings)])
    key, doing = f"doctor/{secrets.token_hex(16)}", "written"
    try:
        store = ObjectStore(files.place(settings))
        store.put(key, _PROBE)
        try:
            doing = "read"
            intact = store.get(key) == _PROBE
        except BaseException:
            with suppress(*FAILURES):
                store.delete(key)
            raise
        doing = "deleted"
        store.delete(key)
    except FAILURES as error:
        raise CannotRun(f"An object could not be {doing}. {_storage_advice(settings, error)}") from None
    if not intact:
        raise CannotRun("An object came back with other bytes than were written. Store nothing there.")
    return "An object was written, read and deleted."


def _storage_advice(settings: Settings, error: Exception) -> str:
    if settings.storage_dir:
        return "Check the space and the permissions in ATTESTARY_STORAGE_DIR."
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return "It was refused. Check ATTESTARY_S3_ACCESS_KEY_ID, its secret key, and the bucket's policy."
    if isinstance(error, FileNotFoundError):
        return "There is no such bucket. Create it, or correct ATTESTARY_S3_BUCKET."
    return "Check ATTESTARY_S3_ENDPOINT, ATTESTARY_S3_REGION and the server."


def checkpoints(settings: Settings) -> str:
    """It writes nothing, since a good store for them lets nothing be deleted."""
    require_none(evidence.archive_faults(settings))
    folder = settings.checkpoint_dir
    if not folder and [*files.storage_named(settings), *files.storage_faults(settings)]:
        raise NotTried("They go by the settings for storage, which are wrong.")
    if folder and not os.access(folder, os.W_OK):
        raise CannotRun("This user cannot write in ATTESTARY_CHECKPOINT_DIR. The workers must be able to.")
    try:
        list(evidence.archive(settings).of(PLATFORM))
    except StorageUnavailable:
        advice = (
            "Check that the bucket in ATTESTARY_CHECKPOINT_S3_BUCKET, or else the files', exists and may be listed."
        )
        raise CannotRun(f"The store could not be listed. {advice}") from None
    apart = folder or settings.checkpoint_s3_bucket
    return f"The store can be listed. It is {'apart from' if apart else 'the same as'} the files'."


def malware_scanner(settings: Settings) -> str:
    if settings.scanner is None:
        raise CannotRun("ATTESTARY_SCANNER is not set. Give clamd's address, or none to take files unscanned.")
    if (address := files.scanner(settings)) is None:
        raise NotTried("ATTESTARY_SCANNER is none, so files are taken unscanned.")
    try:
        verdict = scanner.scan(address, io.BytesIO(_PROBE))
    except NoVerdict as obstacle:
        unusable = "The server gave no verdict. Check that it is clamd, and read its log."
        raise CannotRun(_SCANNER_ADVICE.get(obstacle.cause, unusable)) from None
    if verdict.state != ScanState.CLEAN:
        raise CannotRun(f"clamd called a harmless text {verdict.state}. Check its signatures and limits.")
    return f"{verdict.engine_version} passes a harmless file, and reports what it cannot scan."


def kafka(settings: Settings) -> str:
    if (broker := settings.kafka()) is None:
        raise NotTried("ATTESTARY_KAFKA_BOOTSTRAP_SERVERS is not set, so events are served only by the feed.")
    try:
        leaders = asyncio.run(_leaders(broker))
    except (KafkaError, OSError) as error:
        advice = "Check ATTESTARY_KAFKA_BOOTSTRAP_SERVERS, the security protocol, the login and the certificates."
        raise CannotRun(f"No broker could be used ({type(error).__name__}). {advice}") from None
    if not leaders:
        raise CannotRun(
            f"The topic {broker.topic} is missing or hidden. Create it, and allow Describe and Write on it."
        )
    if leaderless := leaders.count(-1):
        raise CannotRun(f"Partitions of {broker.topic} without a leader: {leaderless}. Bring their brokers back.")
    return f"Partitions of {broker.topic}, each with a leader: {len(leaders)}."


async def _leaders(broker: KafkaSettings) -> list[int]:
    client = AIOKafkaAdminClient(
        bootstrap_servers=broker.servers,
        client_id="attestary-doctor",
        request_timeout_ms=8000,
        security_protocol=broker.security_protocol,
        ssl_context=broker.ssl_context(),
        sasl_mechanism=broker.sasl_mechanism,
        sasl_plain_username=broker.sasl_username,
        sasl_plain_password=broker.sasl_password,
    )
    try:
        await client.start()
        # All of them: asking for one by name makes some brokers create it.
        topics = await client.describe_topics()
    finally:
        await client.close()
    return [part["leader"] for topic in topics if topic["topic"] == broker.topic for part in topic["partitions"]]


def issuers(settings: Settings) -> str:
    if not settings.issuers:
        raise NotTried("ATTESTARY_ISSUERS is not set. `serve` needs it.")
    tls = ssl.create_default_context()

    async def fault_of(issuer: Issuer) -> str | None:
        try:
            cause = None if await fetch_keys(issuer, tls) else "it lists none that can verify a token"
        except FetchFailed as failure:
            cause = _PRIVATE_PARTS.sub("", str(failure))
        return cause and f"No keys from {issuer.issuer} ({cause}). Check the provider, and its issuer and jwksUri."

    async def faults() -> list[str | None]:
        return await asyncio.gather(*map(fault_of, settings.issuers))

    require_none(filter(None, asyncio.run(faults())))
    return f"Signing keys were fetched from {', '.join(issuer.issuer for issuer in settings.issuers)}."


def mail(settings: Settings) -> str:
    server = deliveries.post(settings).mailer
    if not isinstance(server, Smtp):
        raise NotTried("ATTESTARY_SMTP_HOST is not set, so no mail is sent.")
    try:
        server.check()
    except NotSent as failure:
        advice = _MAIL_ADVICE.get(failure.code, "Check ATTESTARY_SMTP_MAIL_FROM, and the server's log.")
        raise CannotRun(f"The server would take no mail ({failure.code}). {advice}") from None
    require_none(deliveries.links_have_a_target(settings))
    return "The server accepts the connection and the sender. No mail was sent."
