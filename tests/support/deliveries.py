"""Webhooks for the tests that are generated from the route table. No worker serves them."""

from tests.support.company import ok


def idle_webhook(person):
    return ok(person.post("/webhooks", {"url": "https://receiver.example/hook", "paused": True}), 201)
