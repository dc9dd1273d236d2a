"""Addresses as people type them. Nothing here is contacted."""

import pytest

from custom_components.achai.providers.discovery import base_urls
from custom_components.achai.providers.vendors import GENERIC, VENDORS


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("box:8080", ["http://box:8080/v1", "http://box:8080"]),
        ("box.local/v1/", ["http://box.local/v1"]),
        ("[::1]:8080/v1", ["http://[::1]:8080/v1"]),
        ("ai.example/v1/models", ["https://ai.example/v1"]),
        ("https://ai.example/api", ["https://ai.example/api", "https://ai.example/api/v1"]),
        ("https://ai.example/chat/completions", ["https://ai.example", "https://ai.example/v1"]),
        ("https://ai.example/v1beta/openai/", ["https://ai.example/v1beta/openai"]),
        ("https://ai.example/v1/chat/completions?v=2#x", ["https://ai.example/v1?v=2"]),
        *(
            (typed, [])
            for typed in ("", "http://", "my server", "box:port", "ws://box", "http://[")
        ),
    ],
)
def test_what_an_address_may_mean(typed, expected):
    assert base_urls(typed, GENERIC) == expected


def test_a_bare_host_gets_its_vendor_s_path():
    assert base_urls("ark.example", VENDORS["volcengine"])[0] == "https://ark.example/api/v3"
