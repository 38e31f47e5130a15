from concurrent.futures import ThreadPoolExecutor, wait

from tests.support.company import Company, ok
from tests.support.policies import invoice_of
from tests.support.races import document_lock
from tests.web.support import Visitor


def test_a_flood_of_forms_from_a_stuck_tenant_leaves_threads_for_the_others(acme):
    invoice, deployment = acme.erp.submits(invoice_of("100.00 SEK")), acme.deployment
    other, flood = Company(deployment), 60

    with deployment.serve(pool_size=3, pool_timeout=20, lock_timeout=20) as http, ThreadPoolExecutor(flood) as threads:
        review = Visitor(acme.through(http).anna).open("/inbox/next")
        with deployment.connect(autocommit=False) as frozen:
            frozen.execute(document_lock(invoice))
            stuck = [threads.submit(review.press, "Approve") for _ in range(flood)]
            wait(stuck, 1.5)

            ok(other.through(http).anna.get("/me"))
            assert not any(each.done() for each in stuck)

    assert {each.result().status for each in stuck} == {200}
