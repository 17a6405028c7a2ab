"""What `turnspec import` replaces, and the ordinary text that it leaves alone."""

import pytest

from turnspec.importing.redacting import Redactor


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Ana.B+x@shop.co.uk, then Ana.B+x@shop.co.uk.", "person1@example.com, then person1@example.com."),
        (
            "'o\u2019neil@shop.test', 请发到zoë@shop.test谢谢+8613800138000",
            "'person1@example.com', 请发到person2@example.com谢谢+1-202-555-0101",
        ),
        ("(415) 555-2671 or +44 20 7946 0958.", "+1-202-555-0101 or +1-202-555-0102."),
        ("020\xa07946\xa00958", "+1-202-555-0101"),
        ("Call me on 4155552671. 4155552671, yes", "Call me on +1-202-555-0101. +1-202-555-0101, yes"),
        ("Use sk-proj-" + "a1B2" * 6 + ".", "Use replaced-key-1."),
        ("My password is hunter2!x.", "My password is replaced-key-1."),
        ("password: swordfish", "password: replaced-key-1"),
        ("redis://me:s3cret@db/0", "redis://me:replaced-key-1@db/0"),
        (
            {"phone": 4155552671, "user": {"apiKey": "abcd"}},
            {"phone": "+1-202-555-0101", "user": {"apiKey": "replaced-key-1"}},
        ),
        *[
            (words.format(secret), words.format("replaced-key-1"))
            for words, secret in (
                ("My password is {}", "swordfish"),
                ("password: {}\r\nHelp", "Swordfish"),
                ("Password: {}. Order it", "1234"),
                ("Password:\n{}", "Hunter2!x"),
                ("The password for admin is {}", "Hunter2!x"),
                ("The password is {}", "correct-horse-battery-staple"),
                ("password = {}", "my_secret_pass"),
                ("password is {}", "Tr(0ub4dor&3"),
                ("api_key: {}", "qWeRtYuIoPaSdFgHjKlZxCvB"),
                ("Authorization: Bearer {}", "my-secret-token"),
                ("MINIMAX_TOKEN={}", "abc123def456"),
                ("Try {} now", "sk_test_" + "abcdefghijkl123"),
                ("Try {} now", "aB3_xYZ9-" * 5),
                ("My PIN is {}.", "4821"),
                ("pwd={}", "hunter22"),
                ("API_KEY  = '{}'", "abc123xyz"),
                ("Authorization: Bearer {}", "abc123xyz"),
                ("postgres://me:{}@db", "p@ss9word"),
                ("Try {} now", "aB3/DEfg7" * 4 + "hIj9"),
                ("Try {} now", "SG." + "a1B2" * 5 + "." + "c3D4" * 5),
                ("https://hooks.slack.com/services/{}", "T01/B02/a1B2c3"),
                ("{}", "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\nab\n-----END RSA PRIVATE KEY-----"),
            )
        ],
        *[
            (words.format(number), words.format("+1-202-555-0101"))
            for words, number in (
                ("{}", "415\u2013555\u20132671"),
                ("{}", "(415)5552671"),
                ("{}", "415-5552671"),
                ("{}x23", "+1 415-555-2671"),
                ("{}", "0044 20 7946 0958"),
                ("{}", "(11) 91234-5678"),
                ("Phone (home): {}", "4155552671"),
                ("Call me tomorrow on {}", "4155552671"),
                ("Telefon: {}", "4155552671"),
                ("Ph.{}", "415-555-2671"),
                ("My phone number is {}", "4155552671"),
            )
        ],
        ("415-555-2671/415-555-2672", "+1-202-555-0101/+1-202-555-0102"),
        (
            [{"pin": "4821", "password": {"new": "abcd"}}, "It costs 48210"],
            [{"pin": "replaced-key-1", "password": {"new": "replaced-key-2"}}, "It costs 48210"],
        ),
        *[
            (same, same)
            for same in (
                "Order 1234567890 of 2026-03-01 12:30, or 01.03.2026 10:00, for 1,234.89 at 10.0.12.134.",
                "The password is wrong. Basic arithmetic, and a token: nothing. Call on 2026-03-01.",
                "Can you tell me where order 1234567890 is? I called about order 88213377.",
                "Call me on 15-03-2026. The cellar costs 1 250 000 euros.",
                "Quarterly_Report_2026_Final_Version_v2.pdf is in pk_customer_orders_2024.",
                "The password is case-sensitive. const token = response.data.token",
                "My password is wrong.",
                "Reset your password:\nhttps://example.com/reset",
                {"pin": {"label": "Paris"}},
                [{"pageToken": "next", "maxToken": 1000}, "the next train"],
                {"id": "0b9f6c1e-3c1d-4f5e-8a7b-9c0d1e2f3a4b", "max_tokens": 4096},
            )
        ],
    ],
)
def test_what_is_replaced(text, redacted):
    assert Redactor(text).redact(text) == redacted
