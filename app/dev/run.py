"""`attestary dev`: the database, the API and the workers in one command."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from app.dev.demo import company
from app.dev.folder import data_folder
from app.dev.issuer import DevIssuer
from app.dev.logins import Logins, prepare_database
from app.dev.mail import MailFolder, add_mail_pages
from app.dev.postgres import default_data_dir, embedded_postgres
from app.dev.serving import LOOPBACK, development_api, private_api, serving, with_development_defaults
from app.dev.sign_in import require_loopback
from app.dev.welcome import welcome
from app.wiring import checks, http
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging
from app.wiring.settings import NO_SCANNER, Settings
from app.wiring.signals import wait_while
from app.wiring.workers import running_workers


def run_dev(port: int, data_dir: Path | None, *, with_demo: bool, say: Callable[[str], None]) -> None:
    settings = checks.for_development()
    configure_logging(settings)
    checks.warn_of_misspellings()
    with ExitStack() as stack:
        listener = stack.enter_context(http.bound(LOOPBACK, port))
        folder = stack.enter_context(data_folder((data_dir or default_data_dir()).absolute()))
        say(f"Starting, with data in {folder.path}")
        settings = with_development_defaults(settings, folder.issuer, folder.secrets, folder.path)
        # Another name, since cookies ignore ports, and another port, since people also call the API localhost.
        for_files = stack.enter_context(http.bound(LOOPBACK, 0))
        origin = settings.files_origin or f"http://localhost:{for_files.getsockname()[1]}"
        public_url = settings.public_url or f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        settings = settings.model_copy(update={"files_origin": origin, "public_url": public_url})
        owner_url = (
            settings.database if settings.database_url else stack.enter_context(embedded_postgres(folder.path)).url
        )
        logins = prepare_database(owner_url, folder.secrets)
        has_demo = with_demo and _ensure_company(settings, logins, folder.issuer, say)
        mailbox = MailFolder(folder.path / "mail")
        stack.enter_context(running_workers(settings.logged_in_as(logins.worker, eraser=logins.eraser), mailbox))
        app = development_api(settings.logged_in_as(logins.app), folder.issuer)
        add_mail_pages(app, mailbox, require_loopback)
        # In this order, whoever sees dev.json can connect, and whoever gets an answer finds dev.json.
        url = http.listen(listener)
        folder.announce(url, logins.operator)
        server = stack.enter_context(serving(app, settings, listener, for_files))
        for line in welcome(url, folder.path, has_demo=has_demo):
            say(line)
        wait_while(server.is_alive)
        raise CannotRun("The API stopped by itself. The log above says where it failed.")


def _ensure_company(settings: Settings, logins: Logins, issuer: DevIssuer, say: Callable[[str], None]) -> bool:
    state = company.demo_state(logins.operator)
    if state == "taken":
        say(f"The tenant {company.SLUG} is one of your own, so the demo company is not created.")
    elif state != "complete":
        say("Creating the demo company.")
        # Its dozens of requests would bury what follows.
        configure_logging(settings.model_copy(update={"log_level": "error"}))
        # No worker runs yet, so the files, which are made right here, would wait for a scanner in vain.
        unscanned, clock = settings.model_copy(update={"scanner": NO_SCANNER}), company.PastClock()
        with private_api(unscanned.logged_in_as(logins.app), issuer, clock) as client:
            company.create_company(client, logins.operator, clock)
        configure_logging(settings)
    return state != "taken"
