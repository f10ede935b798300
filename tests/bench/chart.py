"""Draws the README's chart from the tables of docs/performance.md."""

from matplotlib import rc_context
from matplotlib.figure import Figure
from results import PAGE, published_ratios

# The label of each bar, and how the work and the other system of its row begin.
BARS = [
    ("Matrix product, f32, n=8192 / NumPy", "f32, n=8192", "NumPy"),
    ("Matrix product, f64, n=8192 / NumPy", "f64, n=8192", "NumPy"),
    ("Matrix product, f64, n=4096 / Dask", "f64, n=4096", "Dask"),
    ("Exact neighbours of 30,522 embeddings / faiss", "`knn` of every row", ""),
    ("k-means of 1,000,000 points / scikit-learn", "`kmeans`", "scikit-learn"),
    ("PCA of 1,000,000 rows / scikit-learn", "`pca`", "scikit-learn"),
    ("Least squares, 1,000,000 rows / SciPy", "`lstsq`", "SciPy"),
    ("Reading a CSV file / pandas", "CSV", "pandas"),
    ("PageRank from text / the faster graph library", "`pagerank`, text to result", ""),
    ("Sorting 2 GB / GNU sort", "`sort` of 2 GB", "GNU sort"),
    ("Superstep of 64 MiB / MPI", "a superstep of 64 MiB from `allocate`", "Open MPI"),
    ("Superstep of 8 bytes, --transport shm / MPI", "a superstep of 8 bytes, `--transport shm`", "Open MPI"),
    ("Superstep of 8 bytes / MPI", "a superstep of 8 bytes", "Open MPI"),
]


def draw() -> None:
    rows = published_ratios()
    found = [
        next(value for (work, other), value in rows.items() if work.startswith(start) and other.startswith(beside))
        for _, start, beside in BARS
    ]
    ratios = [float(text.lstrip("~")) for text, _ in found]
    figure = Figure(figsize=(8.5, 4.6), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7ab0" if ratio <= 1 else "#d1722b" for ratio in ratios]
    bars = axes.barh([label for label, _, _ in BARS], [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [text if len(text) <= 5 else f"{float(text):.0f}" for text, _ in found], padding=3)
    axes.set(
        xscale="log",
        xlim=(min(ratios) / 2, max(ratios) * 2),
        xlabel="bsp's time divided by the other's (~: within the noise)",
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle("; ".join(sorted({processor for _, processor in found})), fontsize="medium")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bsp"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
