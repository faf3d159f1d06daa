"""Ask a model in a fresh process, where strings hash to other numbers and no module remembers the fit."""

import os
import pickle
import subprocess
import sys
from typing import Any

import cloudpickle

from lsi_audit.core.errors import Refusal, SubjectFault, Unsupported, describe
from lsi_audit.model.hits import Hits
from lsi_audit.trial.consulting import Service
from lsi_audit.trial.trial import called

SECONDS = 120  # for it to import the subject's libraries, and answer


def hits_in_a_fresh_process(service: Service, queries: list[Any], n: int) -> list[Hits]:
    """The model travels as a pickle, and there goes through the subject's own `reload` once more."""
    try:
        request = cloudpickle.dumps((service.subject, service.model, queries, n))
    except Exception as error:
        raise Unsupported(f"the model cannot be sent to another process ({describe(error)})") from None
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        done = subprocess.run(
            [sys.executable, "-m", __name__],
            input=request,
            capture_output=True,
            env=environment,
            timeout=SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        raise Unsupported("the model could not be unpickled in another process") from None
    reply = pickle.loads(done.stdout)
    if isinstance(reply, str):
        raise Refusal(reply)
    return reply


def _serve() -> None:
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # the subject may print
        subject, model, queries, n = pickle.load(sys.stdin.buffer)
        reply: list[Hits] | str
        try:
            service = Service.of(subject, called(subject.reload, model))
            reply = [service.hits(query, n) for query in queries]
        except SubjectFault as fault:
            reply = str(fault)
        pickle.dump(reply, replies)


if __name__ == "__main__":
    _serve()
