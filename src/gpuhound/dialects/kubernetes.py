"""Kubernetes manifests, which are recognised only to say that they are not checked."""

import re

from gpuhound.dialects.interface import Dialect, Document, Input
from gpuhound.model.errors import InputError

_TOP_KEYS = [
    re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?%b\s*:|[{,]\s*"%b"\s*:""" % (key, key)) for key in (b"apiVersion", b"kind")
]


class _Kubernetes(Dialect):
    name = "kubernetes"

    def recognises(self, given: Input) -> bool:
        return all(key.search(given.data) for key in _TOP_KEYS)

    def read(self, given: Input) -> Document:
        raise InputError(
            f"{given.name} is a Kubernetes manifest, which gpuhound does not check.",
            "Check the node pool that its pods run on: its `gcloud container node-pools create` or its Terraform plan.",
        )


DIALECT = _Kubernetes()
