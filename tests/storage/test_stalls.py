from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from tests.support.company import Company, ok, refusal
from tests.support.policies import invoice_of
from tests.support.races import document_lock


def test_a_command_that_cannot_get_its_lock_gives_up_and_can_be_sent_again(acme):
    invoice, deployment = acme.erp.submits(invoice_of("100.00 SEK")), acme.deployment
    task = acme.anna.task_for(invoice)

    with deployment.serve(lock_timeout=0.05) as http, deployment.connect(autocommit=False) as frozen:
        frozen.execute(document_lock(invoice))
        refused = acme.through(http).anna.tries_to_approve(task, key="once")

    assert (refusal(refused), refused.headers["retry-after"]) == ((503, "temporarily-unavailable"), "1")
    ok(acme.anna.tries_to_approve(task, key="once"))


def test_a_tenant_whose_commands_are_stuck_leaves_connections_for_the_others(acme):
    invoice, deployment = acme.erp.submits(invoice_of("100.00 SEK")), acme.deployment
    task, other = acme.anna.task_for(invoice), Company(deployment)

    with deployment.serve(pool_size=3, pool_timeout=1) as http, ThreadPoolExecutor(3) as threads:
        anna = acme.through(http).anna
        ok(anna.get("/me"))
        with deployment.connect(autocommit=False) as frozen:
            frozen.execute(document_lock(invoice))
            stuck = [threads.submit(anna.tries_to_approve, task) for _ in range(3)]
            wait(stuck, return_when=FIRST_COMPLETED)

            ok(other.through(http).anna.get("/me"))

    assert sorted(each.result().status_code for each in stuck) == [200, 409, 503]


def test_a_flood_from_a_stuck_tenant_leaves_threads_for_the_others(acme):
    invoice, deployment = acme.erp.submits(invoice_of("100.00 SEK")), acme.deployment
    task, other, flood = acme.anna.task_for(invoice), Company(deployment), 60

    with deployment.serve(pool_size=3, pool_timeout=50, lock_timeout=50) as http, ThreadPoolExecutor(flood) as threads:
        anna = acme.through(http).anna
        ok(anna.get("/me"))
        with deployment.connect(autocommit=False) as frozen:
            frozen.execute(document_lock(invoice))
            stuck = [threads.submit(anna.tries_to_approve, task) for _ in range(flood)]
            wait(stuck, 1)

            ok(other.through(http).anna.get("/me"))
            assert not any(each.done() for each in stuck)

    assert sorted(each.result().status_code for each in stuck) == [200, *[409] * (flood - 1)]
