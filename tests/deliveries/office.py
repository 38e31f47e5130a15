"""A company whose people have mail, and workers that can reach nothing but loopback."""

from app.commands.jobs import document_jobs
from app.notifications.service.sending import Post
from app.outbox.egress.client import Egress
from app.outbox.egress.guard import Guard
from app.workers.supervisor import Workers
from tests.support.company import DIRECTORY, ok
from tests.support.policies import invoice_of, step, template

PUBLIC_URL = "https://approvals.acme.example"
WITH_MAIL = DIRECTORY | {"members": [each | {"email": f"{each['ref']}@acme.example"} for each in DIRECTORY["members"]]}


def no_names(host):
    raise OSError(f"{host} is not looked up in a test")


LOOPBACK_ONLY = Egress(Guard(("127.0.0.1/32",), no_names))


def workers(db, mailer=None, egress=LOOPBACK_ONLY):
    return Workers(db, kafka=None, handlers=document_jobs(), post=Post(PUBLIC_URL, mailer, egress))


def anna_decides(company, first=None, **more):
    """`first` adds to the one step, and `more` to the template."""
    company.publishes(template(step("only", "anna", **first or {}), **more))


def invoice(person, **content):
    return person.submits(invoice_of("100.00 SEK", **content))


def prefers(person, **preferences):
    return ok(person.put("/me/notification-preferences", preferences))


def told(mails):
    """Who got what, as "anna: To decide"."""
    return sorted(
        f"{each['To'][0]['Address'].partition('@')[0]}: {each['Subject'].partition(':')[0]}" for each in mails
    )


def fates(person):
    """What became of a person's notifications, oldest first."""
    return [(each["kind"], each["state"], each["cause"]) for each in ok(person.get("/me/notifications"))["items"]][::-1]
