"""Lists a repository's refs and fetches one commit. Refs and paths travel only within git's protocol."""

import asyncio
import concurrent.futures
import contextlib
import os
import shlex
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from urllib.parse import unquote, urlsplit

from dulwich import client, errors
from dulwich.config import StackedConfig
from dulwich.objects import ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo

from docspider.config import Source
from docspider.config.places import local_path
from docspider.errors import ConfigError, FetchCause, FetchError
from docspider.middlewares.guard import Guard
from docspider.sources.git.commit import CommitTree
from docspider.sources.git.http import Transport

T = TypeVar("T")

LARGEST_DOWNLOAD = 2 * 1024**3
_BRANCHES, _TAGS = b"refs/heads/", b"refs/tags/"


@dataclass(frozen=True)
class Head:
    """A branch or a tag, and the object that it names."""

    name: str
    ref: bytes  # its full name
    object_id: bytes

    @property
    def is_tag(self) -> bool:
        return self.ref.startswith(_TAGS)


class Remote(contextlib.ExitStack):
    """One repository. Closing it deletes what was fetched. Its methods raise FetchError."""

    def __init__(self, source: Source, repository: str) -> None:
        super().__init__()
        self._source, self._repository, self._parts = source, repository, urlsplit(repository)
        self._guard, self._loop = Guard(), asyncio.get_running_loop()
        self._heard_at = 0.0  # when the server last sent something; infinite while it is not waited for
        if self._parts.scheme == "ssh" and source.proxy:
            raise ConfigError(f'Source {source.name!r}: SSH cannot use its proxy. Use git+https, or set proxy = "".')
        self._transport = Transport(source, repository, self._permit)

    async def heads(self) -> dict[str, Head]:
        """The branches and tags by their names, with the default branch also under the empty name."""
        listed = await self._ask(self._list)
        heads = {
            (name := ref.removeprefix(prefix).decode(errors="replace")): Head(name, ref, object_id)
            for prefix in (_BRANCHES, _TAGS)  # a tag wins over a branch of its name, as in git
            for ref, object_id in listed.refs.items()
            if object_id and ref.startswith(prefix) and not ref.endswith(b"^{}")
        }
        branch = listed.symrefs.get(Ref(b"HEAD"), Ref(b"HEAD"))
        if object_id := listed.refs.get(Ref(b"HEAD")):
            heads[""] = Head(branch.removeprefix(_BRANCHES).decode(errors="replace"), b"HEAD", object_id)
        return heads

    async def tree(self, head: Head, limit: int) -> CommitTree:
        """A repository on this machine is read in place. From any other, the one commit is fetched."""
        if self._parts.scheme == "file":
            return await self._ask(lambda: CommitTree(self._local().object_store, head.object_id, limit))
        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="docspider-", ignore_cleanup_errors=True))
        repo = self.enter_context(Repo.init_bare(folder))
        return await self._ask(lambda: CommitTree(repo.object_store, self._fetch(head, repo), limit))

    def _local(self) -> Repo:
        self._heard_at = float("inf")
        return self.enter_context(Repo(local_path(self._repository)))

    def _list(self) -> client.LsRemoteResult:
        if self._parts.scheme == "file":
            refs = self._local().refs
            return client.LsRemoteResult(dict(refs.as_dict()), refs.get_symrefs())
        connection, path = self._client()
        return connection.get_refs(path, ref_prefix=[b"HEAD", _BRANCHES, _TAGS])

    def _fetch(self, head: Head, repo: Repo) -> bytes:
        """Returns the id of what was fetched, which is newer than the listed one if the branch has just moved."""
        wanted: list[ObjectID] = []

        def wants(refs: Any, depth: int | None = None) -> list[ObjectID]:
            wanted.append(refs.get(head.ref, head.object_id))
            return wanted[-1:]

        def hear(_: bytes) -> None:
            self._heard_at = time.monotonic()

        with tempfile.TemporaryFile() as pack:

            def write(data: bytes) -> int:
                hear(data)
                if pack.tell() > LARGEST_DOWNLOAD:
                    raise FetchError("one commit of it is larger than 2 GB; give a checkout's folder", "too_large")
                return pack.write(data)

            connection, path = self._client()
            connection.fetch_pack(path, wants, repo.get_graph_walker(), write, hear, depth=1, ref_prefix=[head.ref])
            self._heard_at = float("inf")
            pack.seek(0)
            repo.object_store.add_thin_pack(pack.read, None)
        return wanted[-1]

    def _client(self) -> tuple[client.GitClient, bytes]:
        parts = self._parts
        if parts.scheme != "ssh":
            return client.Urllib3HttpGitClient(
                self._repository, pool_manager=cast(Any, self._transport)
            ), parts.path.encode()
        # The host may be an alias in the user's SSH settings, which no name server knows, as is so behind a proxy.
        self._permit(f"ssh://{parts.netloc.rpartition('@')[2]}{'' if parts.port else ':22'}", True)
        command = _ssh_command(self._source.timeout)
        connection = client.SSHGitClient(
            parts.hostname or "", parts.port, parts.username, _Ssh(self), ssh_command=command
        )
        return connection, unquote(parts.path).encode()

    def _permit(self, origin: str, is_proxied: bool) -> list[str]:
        async def check() -> list[str]:
            await self._guard.check(origin, self._repository, proxied=is_proxied)
            return [] if is_proxied else await self._guard.addresses(urlsplit(origin).hostname or "")

        return asyncio.run_coroutine_threadsafe(check(), self._loop).result()

    async def _ask(self, work: Callable[[], T]) -> T:
        for attempt in range(self._source.retries):
            try:
                return await self._in_thread(work)
            except FetchError as error:
                if error.cause != "unreachable":
                    raise
            await asyncio.sleep(0.5 * 2**attempt)
        return await self._in_thread(work)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """A daemon thread does the work, so that a silent server delays neither other sources nor the exit."""
        result: concurrent.futures.Future[T] = concurrent.futures.Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(work())
            except Exception as error:  # noqa: BLE001 (dulwich raises many kinds for a damaged answer)
                result.set_exception(_explained(error))

        self._heard_at = time.monotonic()
        threading.Thread(target=run, daemon=True).start()
        waiting, patience = asyncio.wrap_future(result), 3 * self._source.timeout  # a listing takes several requests
        try:
            while not (await asyncio.wait([waiting], timeout=self._source.timeout))[0]:
                if time.monotonic() - self._heard_at > patience:
                    raise FetchError.timed_out(self._parts.hostname or "", patience)
            return waiting.result()
        finally:
            waiting.cancel()


class _Ssh(client.SubprocessSSHVendor):
    """Starts the user's ssh, which ends at the latest when the remote is closed."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    def run_command(self, *arguments: Any, **options: Any) -> client.SubprocessWrapper:
        try:
            connection = super().run_command(*arguments, **options)
        except OSError as error:
            raise FetchError(
                f"ssh cannot be started: {error.strerror}; install it, or use git+https", "status"
            ) from None
        self._remote.callback(connection.proc.kill)
        return connection


def _ssh_command(timeout: float) -> str:
    """The command that the user's git would run. Without a terminal, plain ssh is told not to prompt."""
    if command := os.environ.get("GIT_SSH_COMMAND"):
        return command
    with contextlib.suppress(KeyError, ValueError):
        return StackedConfig.default().get((b"core",), b"sshCommand").decode()
    if program := os.environ.get("GIT_SSH"):
        return shlex.quote(program)
    return f"ssh -o ConnectTimeout={max(1, round(timeout))}" + (
        "" if sys.stdin and sys.stdin.isatty() else " -o BatchMode=yes"
    )


def _explained(error: Exception) -> FetchError:
    if isinstance(error, FetchError):
        return error
    if isinstance(error, errors.NotGitRepository):
        return FetchError("it is no Git repository; check the address", "status")
    if isinstance(error, errors.HangupException) and error.stderr_lines:
        said = b" ".join(error.stderr_lines[-3:]).decode(errors="replace")
        return FetchError(f"ssh says: {' '.join(said.split())[:300].rstrip('.')}", "status")
    if isinstance(error, OSError):
        return FetchError(error.strerror or "the connection broke")
    cause: FetchCause = "unreachable" if isinstance(error, errors.GitProtocolError) else "status"
    return FetchError(f"its answer is cut short or is not git's ({type(error).__name__}); check the address", cause)
