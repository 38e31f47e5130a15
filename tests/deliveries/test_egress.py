"""Addresses that are not loopback are only ever judged here. Whatever is called is a server of the test's own."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import pytest
from pydantic import TypeAdapter, ValidationError

from app.outbox.egress.client import Egress
from app.outbox.egress.guard import Guard, Undeliverable, Url
from tests.deliveries.office import LOOPBACK_ONLY, anna_decides, fates, invoice, no_names, workers
from tests.support.company import ok
from tests.support.servers.receiver import receiving

LOOPBACK = ("127.0.0.1/32",)
PUBLIC = "93.184.215.14"


def verdict(*addresses, allowed=(), secure=True):
    try:
        return [str(each) for each in Guard(allowed, lambda host: addresses).addresses("hooks.test", secure=secure)]
    except Undeliverable as refused:
        return refused.code


def outcome(egress, url):
    try:
        with egress.session() as session:
            return session.post(url, {}, b"{}").status
    except Undeliverable as failure:
        return failure.code


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.1.2.3", "100.64.0.1", "127.0.0.1", "127.255.255.254", "169.254.0.7", "172.16.0.1"),
        *("172.31.255.255", "192.0.0.8", "192.168.1.1", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
        *("::", "::1", "fc00::1", "fd12::1", "fe80::1", "fe80::1%1", "fec0::1", "ff02::1", "2001:db8::1"),
        # IPv4 inside IPv6: mapped, compatible, NAT64, local NAT64, 6to4 and Teredo.
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001:0:a00:1::"),
    ],
)
def test_an_address_that_is_not_public_is_refused_also_among_good_ones(address):
    assert verdict(address) == verdict(PUBLIC, address) == "address-not-allowed"


def test_public_addresses_pass_with_https_only():
    for address in (PUBLIC, "172.32.0.1", "100.128.0.1", "2606:2800:21f::1", "64:ff9b::5db8:d70e"):
        assert verdict(address) == [address]
        assert verdict(address, allowed=LOOPBACK, secure=False) == "https-required"


def test_the_operator_allows_exactly_the_networks_named():
    assert verdict("10.8.0.5", allowed=("10.8.0.0/16",), secure=False) == ["10.8.0.5"]
    assert verdict("10.9.0.5", allowed=("10.8.0.0/16",)) == "address-not-allowed"
    assert verdict() == "name-not-resolved"


@pytest.mark.parametrize(
    "url",
    [
        *("", "hooks.test/x", "ftp://hooks.test", "file:///tmp/x", "https://", "https://a b.test", "https://h.test:0"),
        *("https://user:pw@hooks.test", "https://hooks.test/#x", "https://hooks.test/\r\nX: y", "https://h.test:70000"),
        # Other spellings of an address, which a resolver would take.
        *("https://2130706433", "https://0x7f.1", "https://127.1", "https://0177.0.0.1", "https://[::1%25lo]"),
        *("https://hooks..test", "https://hooks.test\\@x.test"),
    ],
)
def test_a_url_that_could_be_read_in_two_ways_is_refused(url):
    with pytest.raises(ValidationError, match="invalid-url"):
        TypeAdapter(Url).validate_python(url)


def test_what_can_be_told_without_a_lookup_is_told_at_once():
    def codes(url, allowed=()):
        return [each.code for each in Guard(allowed, no_names).faults(TypeAdapter(Url).validate_python(url), "/url")]

    assert codes("https://räksmörgås.test:8443/å?x=1") == codes("http://erp.test", LOOPBACK) == []
    assert codes("http://erp.test") == ["https-required"]
    assert codes("https://127.0.0.1") == codes("https://[::ffff:127.0.0.1]") == ["address-not-allowed"]


def test_a_name_is_looked_up_once_and_its_certificate_is_checked_by_name(certificates):
    authority, certificate = certificates
    asked = []

    def resolver(host):
        asked.append(host)
        return ["127.0.0.1"]

    guard = Guard(LOOPBACK, resolver)
    with receiving(certificate) as receiver:
        assert outcome(Egress(guard, str(authority)), f"https://localhost:{receiver.port}/") == 204
        assert outcome(Egress(guard, str(authority)), f"https://other.localhost:{receiver.port}/") == "tls-failed"
        assert outcome(Egress(guard), f"https://localhost:{receiver.port}/") == "tls-failed"

    assert asked == ["localhost", "other.localhost", "localhost"]
    assert [each.headers["host"] for each in receiver.requests] == [f"localhost:{receiver.port}"]


def test_the_address_that_was_judged_is_the_one_connected_to(receiver, monkeypatch):
    looked_up, real = [], socket.getaddrinfo

    def only_literals(host, *arguments, **options):
        looked_up.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_literals)
    egress = Egress(Guard(LOOPBACK, lambda host: ["127.0.0.1"]))

    assert outcome(egress, f"http://rebinding.test:{receiver.port}/") == 204
    assert looked_up == ["127.0.0.1"]


def test_neither_a_redirect_nor_a_proxy_is_followed(receiver, monkeypatch):
    with receiving() as elsewhere:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{elsewhere.port}")
        monkeypatch.setenv("no_proxy", "")
        for status in (301, 302, 307, 308):
            receiver.answer = lambda request, status=status: (status, {"Location": elsewhere.url})
            assert outcome(LOOPBACK_ONLY, receiver.url) == status

    assert elsewhere.connections == 0


@pytest.mark.parametrize(
    ("start", "goes_on", "expected"),
    [
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x", "timeout"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\n", b"x", 200),
        (b"HTTP/1.1 200 OK\r\nRetry-After: 1e99\r\n\r\n", b"x" * 100_000, 200),
        (b"220 mail.test ESMTP\r\n\r\n", b"x", "invalid-response"),
    ],
    ids=["dripping headers", "dripping body", "endless body", "another protocol"],
)
def test_an_answer_that_never_ends_does_not_keep_the_sender(start, goes_on, expected):
    done = Event()

    def answer(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(start)
            while not done.wait(0.02):
                connection.sendall(goes_on)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        pool.submit(answer, listener)
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            assert outcome(Egress(LOOPBACK_ONLY.guard, timeout=2), url) == expected
        finally:
            done.set()


def test_webhooks_and_chats_meet_the_guard_each_time_they_are_called(company, receiver, db):
    anna_decides(company)
    url = f"http://moved.test:{receiver.port}/hook"
    ok(company.erp.post("/webhooks", {"url": url}), 201)
    ok(company.anna.put("/me/notification-chat", {"format": "SLACK", "url": url}))
    invoice(company.erp)

    workers(db, egress=Egress(Guard((), lambda host: ["127.0.0.1"]))).drain()

    assert [each["lastErrorCode"] for each in ok(company.erp.get("/failed-deliveries"))["items"]] == [
        "address-not-allowed"
    ]
    assert fates(company.anna) == [("ASSIGNMENT", "FAILED", "address-not-allowed")]
    assert receiver.connections == 0
