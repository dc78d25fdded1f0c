# The extension built from cpp/bindings. A `workers` of 0 means all that are available.
import enum
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

type _FloatArray = NDArray[np.float64]
type _Distributions = Sequence[Density] | Sequence[HistogramND] | NDArray[Any]
type _ProgressCallback = Callable[[float], object] | None
type _Output = NDArray[Any] | DeviceArray
# The thread limit, the progress callback and the index of a GPU. It exists only in this stub.
type ExecutionOptions = (
    int | tuple[int, _ProgressCallback] | tuple[int, _ProgressCallback, int | None]
)
type _SketchMetadata = tuple[Metric, int, int, float]

class Query(enum.Enum):
    pdf = 0
    logpdf = 1
    cdf = 2
    sf = 3
    ppf = 4

class Metric(enum.IntEnum):
    l1 = 0
    tv = 1
    l2 = 2

class MetricTraits:
    name: str
    label: str
    scale: float
    maximum: float
    supports_point_masses: bool
    supports_sketching: bool
    is_euclidean: bool

def get_metric_traits(metric: Metric) -> MetricTraits: ...

class Kernel(enum.Enum):
    uniform = 0
    triangular = 1
    epanechnikov = 2
    gaussian = 3

class Density:
    def __init__(
        self,
        degree: int,
        breaks: ArrayLike,
        coefficients: ArrayLike,
        atom_values: ArrayLike,
        atom_masses: ArrayLike,
    ) -> None: ...
    @staticmethod
    def from_histogram(
        counts: ArrayLike, edges: ArrayLike, are_heights: bool | None
    ) -> Density: ...
    @staticmethod
    def from_points(x: ArrayLike, y: ArrayLike) -> Density: ...
    @staticmethod
    def from_pmf(values: ArrayLike, probabilities: ArrayLike) -> Density: ...
    @staticmethod
    def from_ppoly(degree: int, breaks: ArrayLike, coefficients: ArrayLike) -> Density: ...
    @staticmethod
    def mixture(parts: Sequence[Density], weights: ArrayLike, workers: int = 1) -> Density: ...
    @property
    def degree(self) -> int: ...
    @property
    def breaks(self) -> _FloatArray: ...
    @property
    def coefficients(self) -> _FloatArray: ...
    @property
    def atom_values(self) -> _FloatArray: ...
    @property
    def atom_masses(self) -> _FloatArray: ...
    def pdf(self, x: SupportsFloat) -> float: ...
    def logpdf(self, x: SupportsFloat) -> float: ...
    def cdf(self, x: SupportsFloat) -> float: ...
    def sf(self, x: SupportsFloat) -> float: ...
    def ppf(self, p: SupportsFloat) -> float: ...
    def evaluate(self, query: Query, points: ArrayLike, workers: int) -> _FloatArray: ...
    def rvs(self, size: int, seed: int, workers: int) -> _FloatArray: ...
    def mean(self) -> float: ...
    def var(self) -> float: ...
    def support(self) -> tuple[float, float]: ...

class HistogramND:
    def __init__(
        self, edges: Sequence[_FloatArray], counts: _FloatArray, are_heights: bool | None
    ) -> None: ...
    @property
    def masses(self) -> _FloatArray: ...
    @property
    def heights(self) -> _FloatArray: ...

class DistanceMethod(enum.IntEnum):
    automatic = 0
    exact = 1
    projection = 2
    sketch = 3

class Accuracy:
    def __init__(
        self, eps: float, delta: float, seed: int, method: DistanceMethod = ...
    ) -> None: ...

class NeighborHeaps:
    def __init__(self, member_count: int, k: int) -> None: ...
    def merge_neighbors(
        self,
        rows: tuple[int, int],
        columns: tuple[int, int],
        indices: NDArray[np.int64],
        distances: _FloatArray,
    ) -> None: ...
    def to_sorted_arrays(self) -> tuple[NDArray[np.int64], _FloatArray]: ...

class Estimator(enum.Enum):
    geometric_mean = 0
    median = 1

class SketchBound:
    def __init__(
        self, metric: Metric, estimator: Estimator, delta: float, pairs: float, distortion: float
    ) -> None: ...
    def compute_size(self, eps: float) -> int: ...
    def compute_eps(self, size: int) -> float: ...

class SketchOptions:
    def __init__(
        self,
        metric: Metric,
        estimator: Estimator,
        eps: float,
        delta: float,
        pairs: float,
        size: int,
        seed: int,
    ) -> None: ...

class Sketch:
    resolution: float
    def __init__(
        self, metadata: _SketchMetadata, values: _FloatArray, projection_errors: _FloatArray
    ) -> None: ...
    @property
    def metadata(self) -> _SketchMetadata: ...
    @property
    def values(self) -> _FloatArray: ...
    @property
    def projection_errors(self) -> _FloatArray: ...
    def check_compatible(self, other: Sketch) -> None: ...
    def pdist(
        self, estimator: Estimator, execution_options: ExecutionOptions, out: _FloatArray | None
    ) -> _FloatArray: ...
    def cdist(
        self,
        other: Sketch,
        estimator: Estimator,
        execution_options: ExecutionOptions,
        out: _FloatArray | None,
    ) -> _FloatArray: ...

class Run:
    def heaviest(self) -> tuple[int, int] | None: ...
    def eliminate(self, vertex: int) -> None: ...
    def survivors(self) -> list[int]: ...

class Tournament:
    max_vertices: int
    def __init__(self, weights: ArrayLike, workers: int) -> None: ...
    @staticmethod
    def check_size(vertices: int) -> None: ...
    def with_table(self) -> Tournament: ...
    def ranks(self) -> _FloatArray: ...
    def start(self) -> Run: ...
    @property
    def size(self) -> int: ...
    @property
    def bytes(self) -> int: ...

class Rule(enum.Enum):
    auto = 0
    modified_minimum_distance = 1
    loss_weight = 2
    minimum_distance = 3
    scheffe_tournament = 4

max_yatracos_candidates: int

type _Grid = tuple[float, float, int]

class RecordingOptions:
    def __init__(self, step: float | None, direction: int | None, copies: float | None) -> None: ...

class ResolvedSample:
    def __init__(
        self,
        values: _FloatArray,
        counts: _FloatArray | None,
        is_weighted: bool,
        options: RecordingOptions,
        densities: Sequence[Density],
        default_grid: _Grid,
    ) -> None: ...
    def describe(self) -> tuple[_Grid, float, float, bool]: ...
    def may_be_truncated(self) -> bool: ...
    def compute_off_grid_fraction(self) -> float: ...
    def compute_enclosures(
        self, direction: int | None
    ) -> tuple[_FloatArray, _FloatArray, _FloatArray]: ...

class Contest:
    def __init__(self, evaluator: object) -> None: ...
    def test(self, first: int, second: int) -> tuple[float, float, float]: ...

class Candidates:
    def __init__(self, densities: Sequence[Density], tolerance: float = 0.0) -> None: ...
    def with_grid(self, grid: _Grid) -> Candidates: ...
    def resolve_sample(
        self,
        values: _FloatArray,
        counts: _FloatArray | None,
        is_weighted: bool,
        options: RecordingOptions,
    ) -> ResolvedSample: ...
    def make_contest(self, sample: ResolvedSample) -> Contest: ...
    @staticmethod
    def from_sparse(rows: Sequence[Density]) -> Candidates: ...
    @staticmethod
    def from_histograms(histograms: Sequence[HistogramND]) -> Candidates: ...
    @staticmethod
    def from_rows(rows: NDArray[Any], workers: int) -> Candidates: ...
    def contest(self, values: _FloatArray, counts: _FloatArray | None = None) -> Contest: ...

class LossWeight:
    distances: _FloatArray
    def __init__(self, distances: _FloatArray, execution_options: ExecutionOptions) -> None: ...

type _SummaryArrays = tuple[NDArray[np.intp], _FloatArray, NDArray[np.bool_], _FloatArray]

class DeferredSamples:
    @property
    def indices(self) -> NDArray[np.intp]: ...

class Family:
    def __init__(
        self,
        candidates: Candidates,
        distances: _FloatArray | None,
        execution_options: ExecutionOptions,
    ) -> None: ...
    @property
    def candidates(self) -> Candidates: ...
    @property
    def rule(self) -> LossWeight: ...
    def select_many(
        self,
        values: _FloatArray,
        counts: _FloatArray | None,
        ends: ArrayLike,
        is_weighted: bool,
        options: RecordingOptions,
        delta: float,
        execution_options: ExecutionOptions,
    ) -> tuple[_SummaryArrays, dict[tuple[float, float, int], DeferredSamples]]: ...
    def select_deferred(
        self, deferred: DeferredSamples, delta: float, execution_options: ExecutionOptions
    ) -> _SummaryArrays: ...

class Outcome:
    index: int
    tests: int
    discrepancies: _FloatArray
    slack: float
    lower_bounds: _FloatArray
    rounding_excess: float
    tied: list[int]
    fits: bool

class ElementType(enum.Enum):
    float64 = 0
    float32 = 1
    float16 = 2
    bfloat16 = 3
    int64 = 4
    int32 = 5
    int16 = 6
    int8 = 7
    uint64 = 8
    uint32 = 9
    uint16 = 10
    uint8 = 11

class DeviceArray:
    type: ElementType
    shape: tuple[int, ...]
    @staticmethod
    def from_dlpack(array: object, gpu_index: int) -> DeviceArray: ...
    @staticmethod
    def allocate(
        shape: Sequence[int], type: ElementType, gpu_index: int, description: str, remedy: str
    ) -> DeviceArray: ...
    def overlaps(self, other: DeviceArray) -> bool: ...
    def __len__(self) -> int: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object: ...

class Collection:
    @overload
    def __init__(self, items: _Distributions, /) -> None: ...
    @overload
    def __init__(self, sketch: Sketch, estimator: Estimator) -> None: ...
    @overload
    def __init__(self, rows: DeviceArray, precision: ElementType) -> None: ...

class NeighborIndex:
    def __init__(
        self, reference: Collection, metric: Metric, execution_options: ExecutionOptions
    ) -> None: ...
    def query(
        self,
        queries: Collection,
        k: int,
        indices: _Output,
        distances: _Output,
        execution_options: ExecutionOptions,
    ) -> None: ...
    def download_rows(
        self, out: _FloatArray, execution_options: ExecutionOptions
    ) -> _FloatArray: ...

def count_gpus() -> int: ...
def emulate_gpus(count: int, memory_bytes: int = 0) -> None: ...
def fill_matrix_on_gpu(
    a: Collection,
    b: Collection | None,
    out: _Output,
    metric: Metric,
    execution_options: ExecutionOptions,
) -> None: ...
def find_neighbors_on_gpu(
    members: Collection,
    k: int,
    indices: _Output,
    distances: _Output,
    metric: Metric,
    execution_options: ExecutionOptions,
) -> None: ...
def distance(f: Density, g: Density, metric: Metric, workers: int = 0) -> float: ...
def row_distance(f: _FloatArray, g: _FloatArray, metric: Metric) -> float: ...
def distances(
    a: _Distributions,
    b: _Distributions | None,
    metric: Metric,
    accuracy: Accuracy,
    execution_options: ExecutionOptions,
    out: _FloatArray | None = None,
) -> tuple[_FloatArray, int]: ...
def nearest(
    distributions: _Distributions | tuple[Sketch, Estimator],
    k: int,
    metric: Metric,
    accuracy: Accuracy,
    execution_options: ExecutionOptions,
    row_count: int = 0,
) -> tuple[NDArray[np.int64], _FloatArray]: ...
def are_lists_equal[T: (Density, HistogramND)](a: Sequence[T], b: Sequence[T]) -> bool: ...
def cauchy_pair_density(u: _FloatArray, v: _FloatArray) -> Any: ...
def sketch_rows(
    rows: NDArray[Any], options: SketchOptions, execution_options: ExecutionOptions
) -> Sketch: ...
def sketch_sparse(
    rows: Sequence[Density],
    cell_count: int,
    options: SketchOptions,
    execution_options: ExecutionOptions,
) -> Sketch: ...
def sketch_densities(
    items: Sequence[Density],
    grid: _FloatArray | None,
    options: SketchOptions,
    execution_options: ExecutionOptions,
) -> Sketch: ...
def sketch_histograms(
    items: Sequence[HistogramND],
    grid: Sequence[_FloatArray] | None,
    options: SketchOptions,
    execution_options: ExecutionOptions,
) -> Sketch: ...
def sparse_rows(
    starts: ArrayLike, cells: ArrayLike, values: ArrayLike, execution_options: ExecutionOptions
) -> list[Density]: ...
def compute_sampling_slack(candidate_count: int, sample_size: float, delta: float) -> float: ...
def compute_cdf_slack(sample_size: float, delta: float) -> float: ...
def select(
    contest: Contest, rule: Rule | LossWeight, delta: float, execution_options: ExecutionOptions
) -> Outcome: ...
def select_loss_weight(
    folds: Sequence[Contest], execution_options: ExecutionOptions
) -> tuple[int, int]: ...

noise_floor_alpha: float

def compare(
    values: _FloatArray,
    counts: _FloatArray | None,
    ends: ArrayLike,
    is_weighted: bool,
    step: float | None,
    atoms: _FloatArray | None,
    copies: float | None,
    cells: int,
    execution_options: ExecutionOptions,
) -> tuple[_FloatArray, _FloatArray, _FloatArray, _FloatArray, _FloatArray]: ...
def merge_overlapping_intervals(
    values: _FloatArray, lower: _FloatArray, upper: _FloatArray, counts: _FloatArray
) -> tuple[_FloatArray, _FloatArray, _FloatArray]: ...

type _RoundingFields = tuple[float, float, float, bool, bool]
type _Bounds = tuple[float, float]
type _PreprocessOptions = tuple[
    float | None, _FloatArray | None, float | None, float, float, bool, bool, int
]

max_sorted_size: int
negligible_weight: float

class PreprocessedSample:
    def get_scalars(self) -> tuple[_RoundingFields, float, _Bounds, _Bounds, float]: ...
    def get_point_masses(self) -> tuple[_FloatArray, _FloatArray]: ...
    def get_continuous_part(
        self,
    ) -> tuple[
        _FloatArray,
        _FloatArray,
        NDArray[np.intp],
        _FloatArray | None,
        _FloatArray | None,
        _FloatArray | None,
        NDArray[np.bool_],
    ]: ...
    def make_disjoint_bins(self) -> tuple[_FloatArray, _FloatArray, _FloatArray]: ...

def preprocess_sorted(
    values: _FloatArray, counts: _FloatArray | None, is_weighted: bool, options: _PreprocessOptions
) -> PreprocessedSample: ...
def try_preprocess(
    lows: _FloatArray,
    highs: _FloatArray,
    counts: _FloatArray,
    weight_sums: tuple[_FloatArray, _FloatArray] | None,
    options: _PreprocessOptions,
    allows_sorting: bool,
) -> PreprocessedSample | None: ...
def find_unique_values(
    values: _FloatArray, counts: _FloatArray | None
) -> tuple[_FloatArray, NDArray[np.intp]]: ...
def split_counts(counts: _FloatArray, seed: int) -> _FloatArray: ...
def add_point_masses(sample: PreprocessedSample, continuous: Density | None) -> Density: ...
def has_unresolved_clusters(sample: PreprocessedSample) -> bool: ...
def collect_atom_values(densities: Sequence[Density]) -> _FloatArray: ...
def reduce(column: NDArray[Any], workers: int) -> tuple[_FloatArray, _FloatArray, _FloatArray]: ...

type Binning = tuple[float, float, bytes, int, int]

def summarize_column(column: NDArray[Any]) -> tuple[int, float, float, float]: ...
def count_bins(column: NDArray[Any], binning: Binning) -> bytes: ...
def merge_bins(first: bytes, second: bytes) -> bytes: ...
def reduce_parts(
    size: int, minimum: float, median: float, maximum: float, count: Callable[[Binning], bytes]
) -> tuple[_FloatArray, _FloatArray, _FloatArray]: ...
def has_ties(values: _FloatArray, counts: _FloatArray | None, is_weighted: bool) -> bool: ...
def detect_resolution(
    values: _FloatArray,
    counts: _FloatArray | None,
    is_weighted: bool,
    step: float | None,
    atoms: _FloatArray | None,
    copies: float | None,
) -> tuple[
    _FloatArray,
    NDArray[np.intp],
    _FloatArray | None,
    _FloatArray,
    _FloatArray,
    _FloatArray,
    _FloatArray,
    NDArray[np.bool_],
    _RoundingFields,
    float,
    bool,
]: ...
def count_by_bin(column: NDArray[Any], cuts: _FloatArray, workers: int) -> _FloatArray: ...
def sum_weights_by_bin(
    column: NDArray[Any], weights: _FloatArray, cuts: _FloatArray, workers: int
) -> tuple[_FloatArray, _FloatArray]: ...
def compute_cell_means(
    column: NDArray[Any],
    origin: float,
    width: float,
    centre: float,
    values: _FloatArray,
    counts: _FloatArray,
    workers: int,
) -> tuple[_FloatArray, _FloatArray, _FloatArray]: ...

class CandidateResult:
    name: str
    weight: float
    passed: bool

class Estimate:
    density: Density
    candidates: list[CandidateResult]
    cluster_count: int
    held_out_count: float
    excess: float | None

min_tail_count: float

def estimate(
    sample: PreprocessedSample,
    user_candidates: Sequence[tuple[str, Density, Density]],
    seed: int,
    delta: float,
    workers: int,
) -> Estimate: ...
def screen_candidates(discrepancies: _FloatArray, held_out_count: float) -> list[bool]: ...
def estimate_cluster_size(sample: _FloatArray, counts: _FloatArray) -> float: ...
def compute_kernel_estimates(
    sample: _FloatArray,
    counts: _FloatArray,
    bandwidth_tolerance_pairs: Sequence[tuple[float, float]],
    kernel: Kernel,
    workers: int,
) -> list[Density]: ...
def fit_regular_histograms(
    sample: _FloatArray, counts: _FloatArray, origin: float, widths: _FloatArray, workers: int
) -> list[Density]: ...
def compute_merge_width(kernel: Kernel, tol: float) -> float: ...
def reflect_density(density: Density, low: float, high: float) -> Density: ...

unchecked_allocation_bytes: float

def check_memory(bytes: float, description: str, remedy: str) -> None: ...
def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def set_instruction_set(name: str) -> None: ...
