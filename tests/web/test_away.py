from tests.support.company import ok
from tests.web.scenes import invoice, two_steps
from tests.web.support import Visitor


def test_a_stand_in_decides_within_the_limit_until_the_arrangement_is_ended(company):
    acme = two_steps(company)
    small = invoice(acme, "Small AB")
    invoice(acme, "Large AB", "2000.51 SEK")
    anna, carl = Visitor(acme.anna, language="sv"), Visitor(acme.carl)
    limit = {"scope.maximumAmount.value": "2 000,50", "scope.maximumAmount.currency": "SEK"}

    arranged = anna.open("/away").press("Spara", limit, delegateMembershipId=acme.carl.id, lastDay="2098-07-31")

    assert "31 juli 2098 Upp till 2 000,50 SEK" in arranged.text
    assert ok(acme.anna.get("/delegations"))["items"][0]["validUntil"] == "2098-07-31T22:00:00.000Z"
    inbox = carl.open("/inbox")
    assert "Large AB" not in inbox.text
    inbox.follow("Small AB").press("Approve")
    assert "Carl for Anna" in carl.open(small.path).text
    assert "You stand in for Anna" in carl.open("/away").text

    assert arranged.press("Ja, avsluta").notice == "Delegeringen är avslutad."
    assert ok(acme.anna.get("/delegations"))["items"] == []


def test_days_are_the_browsers_own_and_faults_stand_beside_their_fields(company):
    anna = Visitor(company.anna)
    anna.cookies["attestary_zone"] = "America:New_York"
    away = anna.open("/away")
    given = {"delegateMembershipId": company.bo.id, "firstDay": "2098-01-10", "reason": "Skiing"}

    backwards = away.press("Arrange", given, lastDay="2098-01-09")
    assert backwards.tree.xpath("//input[@aria-invalid]/@name") == ["lastDay"]
    assert backwards.press("Arrange", lastDay="2098-01-10").notice == "Your stand-in is arranged."

    (made,) = ok(company.anna.get("/delegations"))["items"]
    assert (made["validFrom"], made["validUntil"]) == ("2098-01-10T05:00:00.000Z", "2098-01-11T05:00:00.000Z")
    assert made["reason"] == "Skiing"
    assert "Another delegation" in anna.open("/away").press("Arrange", given, lastDay="2098-01-12").alert
    assert not {"Anna", "Sam", "Erp"} & set(away.texts("//select[@name='delegateMembershipId']/option"))
