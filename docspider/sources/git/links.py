"""The web addresses of a repository's files."""

import re
from urllib.parse import quote, urlsplit

from docspider.config.places import local_path
from docspider.sources.trees import local_link

_SSH_ONLY_HOST = re.compile(r"^(ssh|altssh|vs-ssh)\.")


def template_for(repository: str, *, is_tag: bool = False) -> str:
    """The address of a file on the repository's host, with `{ref}` and `{path}` in it.

    An unknown host gets GitHub's form, which GitLab answers too.
    """
    parts = urlsplit(repository)
    if parts.scheme == "file":
        return local_link(local_path(repository))
    host, path = parts.netloc.rpartition("@")[2].lower(), parts.path.removesuffix(".git")
    if parts.scheme == "ssh":
        host = _SSH_ONLY_HOST.sub("", re.sub(r":\d+$", "", host))
        if host in ("dev.azure.com", "visualstudio.com") and (found := re.fullmatch(r"/v3(/.+)/([^/]+)", path)):
            host, path = "dev.azure.com", f"{found[1]}/_git/{found[2]}"
    origin = f"{'http' if parts.scheme == 'http' else 'https'}://{host}"
    if "/_git/" in path:
        return f"{origin}{path}?path=/{{path}}&version={'GT' if is_tag else 'GB'}{{ref}}"
    if host == "bitbucket.org":
        return f"{origin}{path}/src/{{ref}}/{{path}}"
    if found := re.fullmatch(
        r"(.*)/scm/([^/]+)/([^/]+)" if "bitbucket" not in host else r"(.*?)(?:/scm)?/([^/]+)/([^/]+)", path
    ):
        return f"{origin}{found[1]}/projects/{found[2].upper()}/repos/{found[3]}/browse/{{path}}?at={{ref}}"
    if re.search(r"codeberg|gitea|forgejo", host):
        return f"{origin}{path}/src/{'tag' if is_tag else 'branch'}/{{ref}}/{{path}}"
    return f"{origin}{path}{'/-' * ('gitlab' in host)}/blob/{{ref}}/{{path}}"


def with_ref(template: str, ref: str) -> str:
    return template.replace("{ref}", quote(ref))
