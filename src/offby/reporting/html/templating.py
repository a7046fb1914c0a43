"""The Jinja environment of every page, and the styles and scripts that pages inline."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from offby import __version__, formatting

_PACKAGE = "offby.reporting.html"
# A page inlines all of its resources, so the browser can block every request.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data: blob:; base-uri 'none'; form-action 'none'"
)
_FILTERS = (
    formatting.format_count,
    formatting.format_distinguishable,
    formatting.format_error,
    formatting.format_list,
    formatting.format_number,
    formatting.format_percent,
    formatting.format_r2,
    formatting.truncate_text,
)


def read_asset(name: str, package: str = _PACKAGE) -> str:
    """Return the file `name` in the ``assets`` directory of `package`, marked safe to inline."""
    return Markup((files(package) / "assets" / name).read_text(encoding="utf-8"))


def create_environment(package: str = _PACKAGE) -> Environment:
    """Return an autoescaping environment for the ``templates`` directory of `package`.

    Its globals are `read_asset`, `content_security_policy` and `version`, and its filters are
    the functions of `offby.formatting`.
    """
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        read_asset=read_asset, content_security_policy=_CONTENT_SECURITY_POLICY, version=__version__
    )
    environment.filters.update({function.__name__: function for function in _FILTERS})
    return environment
