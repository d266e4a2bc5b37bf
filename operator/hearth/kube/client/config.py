"""Where the API server is and how to prove who we are. The `kubernetes` package reads the configuration."""

import asyncio
import os
import ssl
import threading
import time
from pathlib import Path
from typing import Any

import aiohttp
import kubernetes

from hearth.kube.client.errors import KubeError
from hearth.kube.client.replies import BoundedReply

# The package is only partly typed.
config: Any = kubernetes.config

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_TOKEN_CHECK_INTERVAL = 30.0
_PAUSE_BETWEEN_RELOADS = 2.0


class Connection:
    """KUBECONFIG if it is set, else the pod's service account, else ~/.kube/config.

    Making one blocks, and raises `KubeError`. Event loops in several threads may share it. `namespace` is
    the context's, or the pod's.
    """

    def __init__(self, context: str | None = None) -> None:
        in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not (context or os.environ.get("KUBECONFIG"))
        self._file = "" if in_pod else os.environ.get("KUBECONFIG") or "~/.kube/config"
        self._context = context
        self._lock = threading.Lock()
        self.namespace = "default"
        try:
            self._settings = self._load()
            self.tls = ssl.create_default_context(cafile=self._settings.ssl_ca_cert)
            # Many clusters' own certificates lack the extensions that Python 3.13 insists on.
            self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if not self._settings.verify_ssl:
                self.tls.check_hostname, self.tls.verify_mode = False, ssl.CERT_NONE
            self._load_certificate()
        except Exception as error:  # The loader lets through whatever a malformed file causes.
            where = f"the kubeconfig {self._file}" if self._file else "the pod's service account"
            cause = error if isinstance(error, config.ConfigException | OSError) else "it is malformed"
            raise KubeError(f"Cannot use {where}: {cause}") from error
        self.server: str = self._settings.host.rstrip("/")
        self.proxy: str | None = self._settings.proxy or None
        self._loaded_at = self._checked_at = time.monotonic()

    def session(self, *middlewares: aiohttp.ClientMiddlewareType, **options: Any) -> aiohttp.ClientSession:
        """Its requests pass through `middlewares`, and are then authenticated."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self.tls),
            headers={"User-Agent": "hearth"},
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self.proxy,
            response_class=BoundedReply,
            middlewares=[*middlewares, self.authenticate],
            **options,
        )

    async def authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """An aiohttp middleware. Tokens rotate, so each request takes the current one."""
        if time.monotonic() > self._checked_at + _TOKEN_CHECK_INTERVAL:
            self._checked_at = time.monotonic()
            await asyncio.to_thread(self._renew)
        request.server_hostname = self._settings.tls_server_name or None
        if authorization := self._authorization():
            request.headers["Authorization"] = authorization
        response = await send(request)
        if response.status != 401:
            return response
        await asyncio.to_thread(self._reload)
        if self._authorization() == authorization:
            return response
        response.close()
        request.headers["Authorization"] = self._authorization()
        return await send(request)

    def _authorization(self) -> str:
        keys = self._settings.api_key
        return str(keys.get("BearerToken") or keys.get("authorization") or "").strip()

    def _load(self) -> Any:
        settings = kubernetes.client.Configuration()
        if not self._file:
            config.load_incluster_config(settings)
            self.namespace = _POD_NAMESPACE.read_text().strip()
            return settings
        config.load_kube_config(self._file, self._context, settings, persist_config=False)
        merged = config.kube_config.KubeConfigMerger(self._file).config
        # Pinned, so that a later `kubectl config use-context` does not change who we are.
        self._context = self._context or merged["current-context"]
        chosen = merged["contexts"].get_with_name(self._context)["context"]
        self.namespace = chosen.safe_get("namespace") or "default"
        return settings

    def _load_certificate(self) -> None:
        if self._settings.cert_file:
            self.tls.load_cert_chain(self._settings.cert_file, self._settings.key_file)

    def _renew(self) -> None:
        with self._lock:
            try:
                if self._settings.refresh_api_key_hook:
                    self._settings.refresh_api_key_hook(self._settings)
            except Exception as error:
                raise KubeError(f"Cannot renew the token for the API server: {error}") from error

    def _reload(self) -> None:
        with self._lock:
            if time.monotonic() < self._loaded_at + _PAUSE_BETWEEN_RELOADS:
                return
            self._loaded_at = time.monotonic()
            try:
                if (settings := self._load()).host.rstrip("/") == self.server:
                    self._settings = settings
                    self._load_certificate()
            except Exception as error:
                raise KubeError(
                    "The API server refused our credentials, and no new ones could be read."
                ) from error
