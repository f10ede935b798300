"""Checked matrix and graph jobs, and bulk-synchronous-parallel apps of your own, on one machine or on a cluster.

    c = bsp.matmul(a, b)                    # Arrays or paths go in.
    ids, distances = bsp.knn(x, k=10)
    results = bsp.run(function, peers=4)    # Each peer calls function(peer).

The manual is docs/python.md in bsp's source, and _tree/share/doc/bsp/docs/python.md in this package.
"""

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bsp import testing as testing
    from bsp._arrays import empty as empty
    from bsp._channels import CombinedChannel as CombinedChannel
    from bsp._channels import KeyedChannel as KeyedChannel
    from bsp._channels import SortedChannel as SortedChannel
    from bsp._declarations import Lines as Lines
    from bsp._declarations import Matrix as Matrix
    from bsp._declarations import Records as Records
    from bsp._errors import InputError as InputError
    from bsp._errors import JobError as JobError
    from bsp._errors import JobWarning as JobWarning
    from bsp._files import read as read
    from bsp._files import read_records as read_records
    from bsp._files import write as write
    from bsp._graph_job import Communities as Communities
    from bsp._graph_job import Forest as Forest
    from bsp._graph_job import VertexValues as VertexValues
    from bsp._graphs import bfs as bfs
    from bsp._graphs import cdlp as cdlp
    from bsp._graphs import kcore as kcore
    from bsp._graphs import lcc as lcc
    from bsp._graphs import louvain as louvain
    from bsp._graphs import msf as msf
    from bsp._graphs import pagerank as pagerank
    from bsp._graphs import sssp as sssp
    from bsp._graphs import store_graph as store_graph
    from bsp._graphs import triangles as triangles
    from bsp._graphs import wcc as wcc
    from bsp._group import Group as Group
    from bsp._linalg import cg as cg
    from bsp._linalg import gram as gram
    from bsp._linalg import kmeans as kmeans
    from bsp._linalg import knn as knn
    from bsp._linalg import lstsq as lstsq
    from bsp._linalg import pca as pca
    from bsp._matmul import matmul as matmul
    from bsp._options import JobOptions as JobOptions
    from bsp._peer import Peer as Peer
    from bsp._results import Clusters as Clusters
    from bsp._results import Components as Components
    from bsp._results import Fit as Fit
    from bsp._results import Neighbours as Neighbours
    from bsp._results import Solution as Solution
    from bsp._run import Results as Results
    from bsp._run import run as run
    from bsp._state import State as State

    __version__: str
else:
    # Every peer imports this package, and should not wait for NumPy or for the jobs unless its app uses them.
    _HOMES = {
        name: home
        for home, names in {
            "_arrays": "empty",
            "_channels": "CombinedChannel KeyedChannel SortedChannel",
            "_declarations": "Lines Matrix Records",
            "_errors": "InputError JobError JobWarning",
            "_files": "read read_records write",
            "_graph_job": "Communities Forest VertexValues",
            "_graphs": "bfs cdlp kcore lcc louvain msf pagerank sssp store_graph triangles wcc",
            "_group": "Group",
            "_linalg": "cg gram kmeans knn lstsq pca",
            "_matmul": "matmul",
            "_options": "JobOptions",
            "_peer": "Peer",
            "_results": "Clusters Components Fit Neighbours Solution",
            "_run": "Results run",
            "_state": "State",
        }.items()
        for name in names.split()
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("bsp._native").version
        if name == "testing":
            return importlib.import_module("bsp.testing")
        if name not in _HOMES:
            raise AttributeError(f"module 'bsp' has no attribute {name!r}")
        found = globals()[name] = getattr(importlib.import_module(f"bsp.{_HOMES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "testing"]
