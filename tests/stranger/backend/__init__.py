"""A small chat backend that shares no code with turnspec, and speaks the AI SDK's protocol and AG-UI.

With no switch on, it is sound. A question becomes a Turn (chats.py), whose events are written by the agent
(agent.py) and read by any number of streams (ai_sdk.py, ag_ui.py), by the store and by the history.
"""
