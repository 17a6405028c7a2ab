"""The first thing that the environment.py of turnspec 0.1.0 imports. A project may have a copy of that."""


def __getattr__(name: str) -> object:
    if name != "accept_files_as_saved":
        raise AttributeError(name)
    raise SystemExit(
        "This environment.py is a copy of turnspec 0.1.0's, whose hooks and steps now load by themselves. "
        "Delete it and any copies of turnspec's steps, keeping only what you added. For plain behave, put "
        "`runner = turnspec.runner:Runner` in behave.ini."
    )
