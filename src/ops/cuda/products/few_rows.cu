#include "ops/cuda/kernels/norms.cuh"
#include "ops/cuda/products/operands.cuh"
#include "ops/cuda/products/tiles.cuh"

namespace myna::cuda {
namespace {

constexpr int kWarps = 8;

// Blocks along x take groups of rows, so that those which read the same weights run together.
struct FewRows {
  static constexpr int kThreads = kWarps * kLanes;

  struct Group {
    __device__ int slot(int i) const { return slots == nullptr ? first + i : slots[i]; }

    BandWeights weights;
    int rows;
    int first = 0;
    const int* slots = nullptr;
  };

  __device__ Group own_group(int most_rows) const {
    const int first = block_x() * most_rows;
    if (routing.experts == nullptr) return {{band.data}, std::min(most_rows, x.rows - first), first};
    const ExpertGroup& group = routing.groups[block_x()];
    return {routing.experts[group.expert], group.rows, 0, group.slots.data()};
  }

  __device__ const float* input(const Group& group, int i) const {
    return x.row(group.slots == nullptr ? group.slot(i) : group.slot(i) / routing.slots_per_input_row);
  }

  __device__ float biased(const BandWeights& weights, int output, float sum) const {
    return weights.bias != nullptr && output < band.outputs ? sum + weights.bias[output] : sum;
  }

  __device__ void store(const Group& group, int i, int output, float sum, float factor = 1) const {
    store_sum(to, band, group.slot(i), output, biased(group.weights, output, sum), factor);
  }

  Tensor x;
  Band band;
  Destination to;
  Routing routing;
};

// A warp an output.
template <int kRows>
struct FewRowsOfFloats : FewRows {
  __device__ void operator()() const {
    const Group group = own_group(kRows);
    const int output = block_y() * kWarps + warp_index();
    if (group.rows == 0 || output >= band.outputs) return;
    const float* weights =
        reinterpret_cast<const float*>(group.weights.data) + std::int64_t{output} * band.padded_inputs();
    std::array<const float*, kRows> inputs;
    std::array<float, kRows> sums{};
#pragma unroll
    for (int i = 0; i < kRows; ++i) inputs[i] = input(group, std::min(i, group.rows - 1));
#pragma unroll 4
    for (int column = lane_index(); column < band.inputs; column += kLanes) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) sums[i] = std::fma(weights[column], inputs[i][column], sums[i]);
    }
    float own = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (i >= group.rows) continue;
      const float sum = reduce_lanes<Sum>(sums[i]);
      if (lane_index() == i) own = sum;
    }
    if (lane_index() < group.rows) store(group, lane_index(), output, own);
  }
};

// A block takes a strip of 16 outputs, and its warps share out the inputs. Tensor cores take F16, so each row goes in
// as two columns, high and low, that make up high * 2048 + low. That is good to 22 bits, between 3e-8 and 1.3e8.
// A second matrix is `up`.
template <class Reader, int kRows, int kMatrices = 1>
struct FewRowsOfTiles : FewRows {
  static constexpr float kHighUnit = 2048;
  static constexpr int kFragments = 2 * kRows / 8;
  static constexpr int kTilesAtOnce = kGroupRows / kRows / kMatrices;
  using Columns = Halves[2 * kRows][kTilesAtOnce * kTileInputs / 2 + 4];  // The 4 spreads the columns over the banks.
  using Tiles = std::array<std::array<typename Reader::Loaded, kMatrices>, kTilesAtOnce>;
  using Sums = std::array<std::array<FragmentC, kFragments>, kMatrices>;

  struct Shared {
    alignas(16) Columns columns[kWarps];
    float sums[kMatrices][kWarps][kRows][kTileOutputs];
    BlockReducer<kThreads> block;
    Moments moments[kRows];
  };

  __device__ Tiles load_tiles(const Group& group, int first, int end) const {
    Tiles tiles;
#pragma unroll
    for (int i = 0; i < kTilesAtOnce; ++i) {
#pragma unroll
      for (int m = 0; m < kMatrices; ++m)
        tiles[i][m] =
            Reader::load(band, m == 0 ? group.weights.data : up.data, block_y(), std::min(first + i, end - 1));
    }
    return tiles;
  }

  __device__ void measure_inputs(const Group& group, Shared& shared) const {
    if (norm.scale == nullptr) return;
    for (int i = 0; i < group.rows; ++i) {
      const Moments moments = norm.measure_row(input(group, i), x.columns, shared.block);
      if (thread_index() == 0) shared.moments[i] = moments;
    }
    sync_block();
  }

  __device__ void split_inputs(const Group& group, int first_tile, int end, Shared& shared) const {
    Columns& columns = shared.columns[warp_index()];
#pragma unroll 4
    for (int i = 0; i < group.rows; ++i) {
      const float* row = input(group, i);
#pragma unroll
      for (int tile = 0; tile < kTilesAtOnce; ++tile) {
        const int column = (first_tile + tile) * kTileInputs + 2 * lane_index();
        const float first = column < end ? norm.apply(shared.moments[i], row, column) : 0;
        const float second = column + 1 < end ? norm.apply(shared.moments[i], row, column + 1) : 0;
        const Halves high = narrow(first / kHighUnit, second / kHighUnit);
        const float2 rounded = widen(high);
        columns[2 * i][tile * kLanes + lane_index()] = high;
        columns[2 * i + 1][tile * kLanes + lane_index()] =
            narrow(first - rounded.x * kHighUnit, second - rounded.y * kHighUnit);
      }
    }
  }

  // Columns beyond the group's rows hold anything, which reaches only their own sums.
  __device__ void multiply_tiles(const Tiles& tiles, int count, const Columns& columns, int rows, Sums& sums) const {
#pragma unroll
    for (int i = 0; i < kTilesAtOnce * kMatrices; ++i) {
      const int tile = i / kMatrices;
      if (tile >= count) continue;
      const Runs weights = Reader::decode(band, tiles[tile][i % kMatrices]);
#pragma unroll
      for (int j = 0; j < kFragments; ++j) {
        if (4 * j >= rows) continue;
        multiply_tile(weights, load_vector<8>(&columns[8 * j + quad_index()][tile * kLanes + 8 * index_in_quad()]),
                      sums[i % kMatrices][j]);
      }
    }
  }

  __device__ Sums multiply_share(const Group& group, Shared& shared) const {
    const int share = divide_up(band.tiles_deep(), kWarps);
    const int end = std::min((warp_index() + 1) * share, band.tiles_deep());
    Tiles tiles = load_tiles(group, warp_index() * share, end);  // They travel while the norm is measured.
    measure_inputs(group, shared);
    Sums sums{};
    for (int first = warp_index() * share; first < end; first += kTilesAtOnce) {
      sync_warp();
      split_inputs(group, first, std::min(end * kTileInputs, band.inputs), shared);
      sync_warp();
      multiply_tiles(tiles, end - first, shared.columns[warp_index()], group.rows, sums);
      if (first + kTilesAtOnce < end) tiles = load_tiles(group, first + kTilesAtOnce, end);
    }
    return sums;
  }

  __device__ void operator()(Shared& shared) const {
    const Group group = own_group(kRows);
    if (group.rows == 0) return;
    const Sums sums = multiply_share(group, shared);
#pragma unroll
    for (int i = 0; i < kMatrices * kFragments; ++i) {
      const FragmentC& own = sums[i / kFragments][i % kFragments];
      float* of_row = shared.sums[i / kFragments][warp_index()][4 * (i % kFragments) + index_in_quad()];
      of_row[quad_index()] = own[0] * kHighUnit + own[1];
      of_row[quad_index() + 8] = own[2] * kHighUnit + own[3];
    }
    sync_block();

    static_assert(kRows * kTileOutputs <= kThreads);
    const int row = thread_index() / kTileOutputs;
    if (row >= group.rows) return;
    const auto total = [&](int matrix) {
      float sum = 0;
      for (const auto& of_warp : shared.sums[matrix]) sum += of_warp[row][thread_index() % kTileOutputs];
      return sum;
    };
    const int output = block_y() * kTileOutputs + thread_index() % kTileOutputs;
    store(group, row, output, total(0), kMatrices == 1 ? 1 : biased(up, output, total(kMatrices - 1)));
  }

  NormView norm;
  BandWeights up;
};

template <int kRows>
void launch_groups(Queue& queue, const FewRows& work) {
  const int groups = work.routing.experts == nullptr ? divide_up(work.x.rows, kRows) : work.routing.groups.size;
  if (work.band.storage == Storage::floats)
    return launch(queue, {groups, divide_up(work.band.outputs, kWarps)}, FewRowsOfFloats<kRows>{work});
  with_reader(work.band, [&]<class Reader>(Reader) {
    launch(queue, {groups, work.band.tiles_high()}, FewRowsOfTiles<Reader, kRows>{work});
  });
}

}  // namespace

void multiply_few_rows(Queue& queue, Tensor x, const Band& band, const Destination& to, const Routing& routing) {
  const int rows = routing.experts == nullptr ? group_rows(x.rows) : routing.rows_per_group;
  (rows == kGroupRows ? launch_groups<kGroupRows> : launch_groups<kSmallGroupRows>)(queue, {x, band, to, routing});
}

void project_small_group(Queue& queue, Tensor x, const Norm& norm, const Band& band, const BandWeights& up,
                         const Destination& to) {
  const FewRows work{x, band, to};
  const Grid grid{divide_up(x.rows, kSmallGroupRows), band.tiles_high()};
  with_reader(band, [&]<class Reader>(Reader) {
    if (up.data == nullptr)
      return launch(queue, grid, FewRowsOfTiles<Reader, kSmallGroupRows>{work, NormView::of(&norm)});
    launch(queue, grid, FewRowsOfTiles<Reader, kSmallGroupRows, 2>{work, NormView::of(&norm), up});
  });
}

}  // namespace myna::cuda
