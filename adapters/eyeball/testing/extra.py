from importlib.util import find_spec


def needs(package: str) -> None:
    if find_spec(package) is None:
        raise ModuleNotFoundError(
            f"This part of eyeball.testing needs {package}: "
            "install Eyeball with the extra [testing].",
            name=package,
        )
