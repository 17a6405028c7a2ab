"""Tool calls that the scripted model makes only to reach the agent that has a tool. No check sees them."""

VIA = "call_via"  # how their ids begin


def leads_the_way(item: object) -> bool:
    """Whether it is such a call, or the result of one."""
    return getattr(item, "call_id", "").startswith(VIA)
