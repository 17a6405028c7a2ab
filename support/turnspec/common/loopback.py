"""Whether a host name can only mean this machine."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback  # as a dual-stack socket writes IPv4
    except ValueError:
        return host.lower() == "localhost"
