"""From a text file to a text result, as each library's user would: graph_libraries.py LIBRARY APP EDGES OUT."""

import sys
from pathlib import Path
from typing import Any


def with_igraph(app: str, edges: str) -> Any:  # noqa: ANN401
    import igraph

    graph = igraph.Graph.Read_Edgelist(edges, directed=True)
    return graph.pagerank() if app == "pagerank" else graph.connected_components("weak").membership


def with_networkit(app: str, edges: str) -> Any:  # noqa: ANN401
    import networkit

    graph = networkit.graphio.EdgeListReader(" ", 0, directed=True).read(edges)
    if app == "wcc":
        return networkit.components.WeaklyConnectedComponents(graph).run().getPartition().getVector()
    ranks = networkit.centrality.PageRank(graph, distributeSinks=networkit.centrality.SinkHandling.DistributeSinks)
    ranks.maxIterations = 20
    return ranks.run().scores()


def main() -> None:
    library, app, edges, output = sys.argv[1:]
    values = {"igraph": with_igraph, "NetworKit": with_networkit}[library](app, edges)
    Path(output).write_text("".join(f"{vertex} {value}\n" for vertex, value in enumerate(values)))


if __name__ == "__main__":
    main()
