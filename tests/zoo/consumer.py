"""Run one test vector as docs/languages.md describes, with no help from the auditor."""

import numpy as np


def off(given, right, allowed):
    allowed = np.array(allowed, dtype=float)  # None becomes NaN
    return bool((~(np.abs(np.asarray(given, dtype=float) - right) <= allowed) & ~np.isnan(allowed)).any())


@np.errstate(all="ignore")
def fails(subject, case):
    a, k, t = np.array(case["matrix"]), case["k"], case["tolerances"].get(subject.format)
    p = subject.scaling if subject.scaling is not None else getattr(subject.fit, "p", 0)
    if t is None:
        return False
    try:
        model = subject.fit(a.copy(), k)
        u, s, vt = model if isinstance(model, tuple | list) else (model.u, model.s, model.v)
        scores = [model.similarities(np.array(q)) for q in case["queries"]] if hasattr(model, "similarities") else None
    except Exception:
        return not case["may_refuse"]
    except SystemExit:
        return True
    if (u.shape, s.shape, vt.shape) != ((len(a), k), (k,), (k, a.shape[1])):
        return True
    u, s, vt, each = (np.array(x, dtype=float) for x in (u, s, vt, t["orthonormality"]))
    compared = [
        (s, case["values"], t["values"]),
        *((gram, np.eye(k), each + each[:, None]) for gram in (u.T @ u, vt @ vt.T)),
        (a @ vt.T, u * s, t["residuals"]),
        (a.T @ u, vt.T * s, t["residuals"]),
        (u * s @ vt, case["reconstruction"] or 0, t["reconstruction"]),
    ]
    if scores is not None:
        compared.append(
            (np.nan_to_num(np.array(scores, dtype=float)), case["cosines"][f"{p:g}"], t["cosines"][f"{p:g}"])
        )
    return any(off(*x) for x in compared)
