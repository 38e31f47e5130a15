"""Every page of the console in Chromium, with markup in all that people can name."""

from playwright.sync_api import expect

from app.analysis.service import backtest
from app.workers.supervisor import Workers
from tests.support.company import ok
from tests.support.lifecycle import grants, on_document, operator, overrides
from tests.support.policies import above, invoice_of, member, role, standard_template, step
from tests.web.checks import MARKUP, touring

KEY = "supplier-invoice-standard"


def marked_template():
    definition = standard_template() | {"displayName": f"Invoices {MARKUP}", "description": "From suppliers in Sweden."}
    for each, label in zip(definition["steps"], (f"Goods received {MARKUP}", "Budget", "Finance"), strict=True):
        each["labels"] = {"en": label}
    return definition


def test_the_policy_pages(company, open_page):
    company.changes("anna", displayName=f"Anna {MARKUP}")
    company.publishes(marked_template())
    company.erp.submits(invoice_of("30000.00 SEK"))
    changed = marked_template()
    changed["steps"][1]["includeWhen"] = above("25000.00 SEK")
    changed["steps"].append(
        step(
            "board",
            {"selector": "LOOKUP", "lookup": "chair", "fallbacks": [role("finance-approver")]},
            includeWhen={"any": [above("20000.00 SEK"), {"field": "supplierRef", "operator": "EQ", "value": MARKUP}]},
            escalation=[{"after": "P1DT4H", "workingDays": True, "action": "REASSIGN", "to": member("bo")}],
        )
    )
    changed["lookups"] = {
        "chair": {"by": ["costCenterRef"], "rows": [{"match": ["cc-410"], "assignee": member("cecilia")}]}
    }
    ok(company.paula.post("/templates", {"definition": changed, "changeNote": MARKUP}), 201)
    draft, petra = f"/policy/templates/{KEY}/2", company.petra

    with touring(
        open_page,
        company,
        "/policy",
        "/policy/new",
        "/policy/findings",
        "/policy/simulate",
        "/policy/backtests/{}",
        "/policy/templates/{}",
        "/policy/templates/{}/{}",
        "/policy/templates/{}/{}/edit",
        "/policy/templates/{}/{}/export",
        "/policy/templates/{}/{}/difference",
        "/policy/templates/{}/{}/simulate",
        "/policy/templates/{}/{}/backtest",
        "/policy/templates/{}/{}/release",
    ) as tour:
        page = tour.page
        tour.visit(petra, "/policy", "policy-templates", markup=True)
        tour.visit(petra, f"/policy/templates/{KEY}", "policy-versions", markup=True)
        for to in ("", "/difference", "/release", "/edit"):
            tour.visit(petra, draft + to, f"policy-version{to.replace('/', '-')}", markup=True)
        page.get_by_role("link", name="Simulate the example").first.click()
        tour.check("policy-example")
        tour.visit(petra, "/policy/findings", "policy-findings")
        tour.open(petra, "/policy/simulate")
        page.get_by_label("Legal entity").select_option("entity-se")
        page.get_by_label("Cost centre").select_option("cc-410")
        page.get_by_label("Amount").fill("18,750")
        page.get_by_label("Currency").fill("SEK")
        page.get_by_role("button", name="Simulate").click()
        expect(page.get_by_role("heading", name="Who would approve it")).to_be_visible()
        tour.check("policy-simulated", markup=True)
        assert "templateKey: " + KEY in tour.fetch(petra, f"{draft}/export").html

        tour.visit(petra, f"{draft}/backtest", "policy-backtest-start")
        page.get_by_role("button", name="Start the back-test").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        tour.check("policy-backtest-running")
        with company.deployment.database("worker") as db:
            Workers(db, kafka=None, handlers={backtest.KIND: backtest.run_slice}).drain()
        expect(page.get_by_role("heading", name="What would differ")).to_be_visible()
        tour.check("policy-backtest", markup=True)

        tour.open(petra, "/policy/new")
        source = page.get_by_label("Definition")
        source.fill(source.input_value().replace("ANY_OF", "ANYONE") + f"# {MARKUP}")
        page.get_by_label("Change note").fill("First.")
        page.get_by_role("button", name="Save and check").click()
        page.get_by_role("link", name="Line 15").click()
        assert source.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)") == "    mode: ANYONE"
        tour.check("policy-faults", markup=True)


def test_the_administration_pages(company, open_page, clock):
    company.publishes(marked_template())
    company.changes("anna", displayName=f"Anna {MARKUP}", email="anna@acme.example")
    company.syncs(costCenters=[{"ref": "cc-410", "name": f"IT {MARKUP}"}])
    grants(company, "anna", "50000.00 SEK", costCenterRef="cc-410", validUntil="2099-12-31T23:00:00Z")
    company.changes("wanda", roles=["workflow-admin", "tenant-admin"])
    wanda, otto = company.wanda, operator(company)
    clock.advance(days=-9)
    stuck, urgent, overridden = (
        company.erp.submits(
            invoice_of(amount, supplierName=f"Nordkabel {MARKUP}", costCenterRef=center, displayRef=number)
        )
        for amount, center, number in (
            ("18750.00 SEK", "cc-420", "F-1"),
            ("4200.00 SEK", "cc-410", "F-2"),
            ("990.00 SEK", "cc-410", "F-3"),
        )
    )
    clock.reset()
    company.erp.submits(invoice_of("310.00 SEK"))
    company.anna.approves(overridden)
    twin = company.erp.tries_to_submit(invoice_of("18750.00 SEK", supplierName=MARKUP, displayRef="F-1")).json()
    company.erp.tries_to_submit(invoice_of("75.00 SEK", costCenterRef="cc-490"))
    ok(on_document(wanda, urgent, "hold"))
    ok(overrides(otto, overridden, reason=MARKUP, incidentRef=MARKUP))
    company.publishes(marked_template())
    company.changes("carl", status="SUSPENDED")
    company.syncs(costCenters=[{"ref": "cc-420", "ownerRef": "cecilia"}])
    run, anna = f"/admin/attention/runs/{stuck.workflow_id}", f"/admin/people/{company.anna.id}"

    with touring(
        open_page,
        company,
        "/admin/attention",
        "/admin/attention/outdated",
        "/admin/attention/unroutable",
        "/admin/attention/holds",
        "/admin/attention/runs/{}",
        "/admin/attention/runs/{}/migrate",
        "/admin/attention/documents/{}",
        "/admin/waiting",
        "/admin/waiting/bottlenecks",
        "/admin/people",
        "/admin/people/{}",
        "/admin/people/{}/edit",
        "/admin/people/new",
        "/admin/people/roles",
        "/admin/people/limits",
        "/admin/people/limits/edit",
        "/admin/people/cost-centres",
        "/admin/people/import",
        "/admin/people/import/blank",
        "/admin/people/offboarding",
        "/admin/overrides",
        "/admin/overrides/{}",
        "/admin/overrides/open",
        "/admin/override/{}",
    ) as tour:
        page = tour.page
        for name, path in {
            "blocked": "/admin/attention",
            "outdated": "/admin/attention/outdated",
            "unroutable": "/admin/attention/unroutable",
            "holds": "/admin/attention/holds",
            "run": run,
            "migrate": f"{run}/migrate",
            "duplicate": f"/admin/attention/documents/{twin['documentId']}",
            "bottlenecks": "/admin/waiting/bottlenecks",
            "people": "/admin/people",
            "person": anna,
            "person-edit": f"{anna}/edit",
            "person-new": "/admin/people/new",
            "roles": "/admin/people/roles",
            "limits": "/admin/people/limits",
            "limit": "/admin/people/limits/edit?ref=anna-limit",
            "cost-centres": "/admin/people/cost-centres",
            "overrides": "/admin/overrides",
            "override-review": f"/admin/overrides/{overridden.workflow_id}",
        }.items():
            tour.visit(wanda, path, f"admin-{name}", markup=True)
        tour.visit(wanda, "/admin/waiting", "admin-ageing")

        assert tour.fetch(wanda, "/admin/people/import/blank?section=authority").html.startswith("ref,memberRef,")
        tour.visit(wanda, "/admin/people/import", "admin-import")
        sheet = b"ref,name,login,roles\nanna,Anna Berg,anna,reviewer\nnils,Nils Ek,nils,submitter"
        page.get_by_label("File", exact=True).set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": sheet}
        )
        page.get_by_role("button", name="Preview the import").click()
        expect(page.get_by_role("button", name="Apply 2 changes")).to_be_visible()
        tour.check("admin-import-preview", markup=True)

        tour.visit(wanda, "/admin/people/offboarding?member=anna", "admin-offboarding", markup=True)
        page.get_by_label("Successor").select_option("bo")
        page.get_by_label("Reason").fill(MARKUP)
        page.get_by_role("button", name="Preview the impact").click()
        expect(page.get_by_text("Nothing has been changed yet.")).to_be_visible()
        tour.check("admin-offboarding-preview", markup=True)

        tour.visit(otto, "/admin/overrides/open", "admin-override-choose", markup=True)
        tour.visit(otto, f"/admin/override/{urgent.id}", "admin-override", markup=True, stepped_up=True)
